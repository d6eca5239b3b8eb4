// The learning rate of each update.
#pragma once

#include <string>

#include "train/span.h"

namespace nmt::train {

struct Schedule {
  std::string kind;  // inverse-sqrt, linear or constant
  double peak = 0;
  int64_t warmup = 0;  // below 0: a share of the run

  // `update` counts from 1, and the run is expected to have `total` of them.
  double rate(int64_t update, double total) const;
};

// How many updates a run will have when it reaches the first of its limits, if it goes on as it has until `now`.
// `epoch_updates` is a guess for when nothing has happened yet. So a schedule has no state, and follows a new limit.
double expected_updates(const Moment& limits, const Moment& now, double epoch_updates);

bool reached_limit(const Moment& limits, const Moment& now);

}  // namespace nmt::train
