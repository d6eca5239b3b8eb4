// Notices when the network holds a synchronous job up.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "train/update/report_table.h"

namespace nmt::train {

// Every rank feeds it the same reports, and so gets the same answers.
class LinkWatch {
 public:
  // The share of the time that the network took, at the end of each stretch in which that was too much again.
  std::optional<double> observe(std::span<const RankReport> reports) {
    constexpr double stretch_seconds = 10, too_much = 0.25;
    // The rank that is held least waits for no slower one.
    const Effort effort =
        std::ranges::min(reports, {}, [](const RankReport& one) { return one.host.effort.held; }).host.effort;
    held_ += effort.held;
    seconds_ += effort.held + effort.compute + effort.data;
    if (seconds_ < stretch_seconds) return std::nullopt;
    const double seconds = seconds_, share = held_ / seconds;
    held_ = seconds_ = 0;
    const bool was_slow = std::exchange(is_slow_, share > too_much);
    return is_slow_ && (was_slow || seconds > 2 * stretch_seconds) ? std::optional(share) : std::nullopt;
  }

 private:
  double held_ = 0, seconds_ = 0;
  bool is_slow_ = false;  // in the last stretch
};

}  // namespace nmt::train
