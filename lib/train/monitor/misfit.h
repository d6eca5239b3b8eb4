// Warns of a warm-up or a model that is too large for the run's limits.
#pragma once

#include "train/setup/run_setup.h"
#include "train/update/round.h"

namespace nmt::train {

// Takes each round as it ends, and speaks once, when the first few have shown the speed.
void warn_of_misfit(const RunSetup& setup, const Round& round);

}  // namespace nmt::train
