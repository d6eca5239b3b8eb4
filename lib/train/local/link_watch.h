// Notices when the network holds a synchronous job up.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "train/update/report_table.h"

namespace nmt::train {

// Every rank feeds it the same reports, and so gets the same answers.
class LinkWatch {
 public:
  // The share of the time that the network took, at the end of each stretch in which that was too much.
  std::optional<double> observe(std::span<const RankReport> reports) {
    constexpr double stretch_seconds = 10, too_much = 0.25;
    // The rank that is held least waits for no slower one.
    const Effort effort =
        std::ranges::min(reports, {}, [](const RankReport& one) { return one.host.effort.held; }).host.effort;
    held_ += effort.held;
    seconds_ += effort.held + effort.compute + effort.data;
    if (seconds_ < stretch_seconds) return std::nullopt;
    const double share = held_ / seconds_;
    held_ = seconds_ = 0;
    return share > too_much ? std::optional(share) : std::nullopt;
  }

 private:
  double held_ = 0, seconds_ = 0;
};

}  // namespace nmt::train
