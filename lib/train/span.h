// A length of training, in updates, time or epochs.
#pragma once

#include <cmath>
#include <string_view>

#include "base/error.h"
#include "base/units.h"

namespace nmt::train {

// How far a run has come, by each measure.
struct Moment {
  double updates = 0, seconds = 0, epochs = 0;
};

struct Span {
  double Moment::*measure = &Moment::updates;
  double length = 0;  // 0: never

  // 1000, 30m or 1epoch. Throws UsageError.
  static Span parse(std::string_view text) {
    if (!text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos) {
      return {&Moment::updates, static_cast<double>(parse_integer(text))};
    }
    try {
      if (!text.ends_with("epoch") && !text.ends_with("epochs")) return {&Moment::seconds, parse_duration(text)};
      if (const double epochs = parse_number(text.substr(0, text.rfind("epoch"))); epochs >= 0)
        return {&Moment::epochs, epochs};
    } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): the message below covers every form
    }
    fail_usage("'{}' is not a span such as 1000 (updates), 30m or 1epoch", text);
  }

  // Whether a multiple of the span lies after `before`, and not after `now`.
  bool ends_between(const Moment& before, const Moment& now) const {
    return length > 0 && std::floor(now.*measure / length) > std::floor(before.*measure / length);
  }

  bool has_passed(const Moment& start, const Moment& now) const {
    return length > 0 && now.*measure - start.*measure >= length;
  }
};

}  // namespace nmt::train
