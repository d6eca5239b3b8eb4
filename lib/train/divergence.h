// Tells a run that has diverged from one that is only having a bad moment.
#pragma once

#include "base/error.h"
#include "model/config.h"
#include "train/state/run_state.h"

namespace nmt::train {

// Every rank throws it at the same point.
struct Diverged : Error {
  using Error::Error;
};

// Throws if a loss, in nats a token, is not finite or is far worse than any untrained model's.
void check_loss(const RunState& state, double loss, const model::ModelConfig& config);

// Takes in the latest round, which `state` has already advanced by. Throws after several bad ones in a row.
void watch_for_divergence(RunState& state, double loss, const model::ModelConfig& config);

// For a run at its limit. Throws if it has learnt nothing, or ends on nothing but overflows.
void check_updates_were_applied(const RunState& state);

}  // namespace nmt::train
