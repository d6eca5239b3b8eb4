// How far a run has come, and the intervals and limits that are measured against that.
#pragma once

#include <optional>
#include <string_view>

namespace nmt::train {

struct Progress {
  double updates = 0, seconds = 0, epochs = 0;
};

// A length of training, in updates, time or epochs.
struct Interval {
  double Progress::*measure = &Progress::updates;
  double length = 0;  // 0 is never, as on the command line

  // 1000, 30m or 1epoch. Throws UsageError.
  static Interval parse(std::string_view text);

  // Whether a multiple of the interval lies after `before`, and not after `now`.
  bool ends_between(const Progress& before, const Progress& now) const;
  bool has_passed(const Progress& start, const Progress& now) const;
  bool operator==(const Interval&) const = default;
};

// A run ends at the first of these that it reaches.
struct Limits {
  std::optional<double> updates, seconds, epochs;

  bool reached(const Progress& now) const;
  // How many updates the run will have, if it goes on as it has until `now`. `epoch_updates` is a guess for when
  // nothing has happened yet. So a schedule has no state, and follows a new limit.
  double expected_updates(const Progress& now, double epoch_updates) const;
  // The time that is left, if each further update takes `update_seconds`.
  double seconds_left(const Progress& now, double epoch_updates, double update_seconds) const;
};

}  // namespace nmt::train
