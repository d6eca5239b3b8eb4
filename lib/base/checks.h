// Checks of a value that a user gave. Each throws UsageError, which does not name the flag.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/fields.h"

namespace nmt::inline base {

inline void check_range(double value, double low, double high) {
  if (value < low || value > high) fail_usage("{} is out of range; give a value from {} to {}", value, low, high);
}

inline void check_choice(const std::string& value, const std::vector<std::string>& choices) {
  if (std::ranges::count(choices, value) == 0) fail_usage("'{}' is not one of {}", value, join_list(choices, ", "));
}

}  // namespace nmt::inline base
