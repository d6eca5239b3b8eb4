#include "train/settings/progress.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/units.h"

namespace nmt::train {

constexpr double unlimited = std::numeric_limits<double>::infinity();

Interval Interval::parse(std::string_view text) {
  if (!text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos) {
    return {&Progress::updates, static_cast<double>(parse_integer(text))};
  }
  try {
    if (!text.ends_with("epoch") && !text.ends_with("epochs")) return {&Progress::seconds, parse_duration(text)};
    if (const double epochs = parse_number(text.substr(0, text.rfind("epoch"))); epochs >= 0)
      return {&Progress::epochs, epochs};
  } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): the message below covers every form
  }
  fail_usage("'{}' is not a span such as 1000 (updates), 30m or 1epoch", text);
}

bool Interval::ends_between(const Progress& before, const Progress& now) const {
  return length > 0 && std::floor(now.*measure / length) > std::floor(before.*measure / length);
}

bool Interval::has_passed(const Progress& start, const Progress& now) const {
  return length > 0 && now.*measure - start.*measure >= length;
}

bool Limits::reached(const Progress& now) const {
  return now.updates >= updates.value_or(unlimited) || now.seconds >= seconds.value_or(unlimited) ||
         now.epochs >= epochs.value_or(unlimited);
}

double Limits::expected_updates(const Progress& now, double epoch_updates) const {
  double total = updates.value_or(unlimited);
  if (epochs) total = std::min(total, *epochs * (now.epochs > 0 ? now.updates / now.epochs : epoch_updates));
  if (seconds) total = std::min(total, *seconds * (now.seconds > 0 ? now.updates / now.seconds : 100));
  return total;
}

double Limits::seconds_left(const Progress& now, double epoch_updates, double update_seconds) const {
  if (reached(now)) return 0;
  const double by_clock = seconds.value_or(unlimited) - now.seconds;
  if (!updates && !epochs) return by_clock;
  const double updates_left = Limits{updates, {}, epochs}.expected_updates(now, epoch_updates) - now.updates;
  return std::min(by_clock, std::max(updates_left, 0.0) * update_seconds);
}

}  // namespace nmt::train
