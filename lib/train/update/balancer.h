// --balance: estimates each rank's speed, so that unequal machines finish an update together.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "train/update/report_table.h"

namespace nmt::train {

// Every rank feeds it the same reports, and so holds the same speeds.
class Balancer {
 public:
  explicit Balancer(int ranks) : speeds_(ranks, 1.0), costs_(ranks), seconds_(ranks) {}

  std::span<const double> speeds() const { return speeds_; }

  // A speed is the moving sum of a rank's work over that of its time.
  void observe(std::span<const RankReport> reports) {
    constexpr double memory = 0.8;
    for (size_t rank = 0; rank < reports.size(); ++rank) {
      costs_[rank] = memory * costs_[rank] + reports[rank].host.effort.cost;
      seconds_[rank] = memory * seconds_[rank] + reports[rank].host.effort.compute;
      speeds_[rank] = costs_[rank] / std::max(seconds_[rank], 1e-9);
    }
    // A rank that got nothing could never show that it has recovered.
    const double least = std::max(*std::max_element(speeds_.begin(), speeds_.end()) / 20, 1e-9);
    for (double& speed : speeds_) speed = std::max(speed, least);
  }

 private:
  std::vector<double> speeds_, costs_, seconds_;
};

}  // namespace nmt::train
