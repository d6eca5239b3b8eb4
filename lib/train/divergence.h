// Tells a run that has diverged from one that is only having a bad moment.
#pragma once

#include <cmath>
#include <string>

#include "base/error.h"
#include "model/config.h"
#include "train/run_state.h"

namespace nmt::train {

// Every rank throws it at the same point.
struct Diverged : Error {
  using Error::Error;
};

// Whether a loss, in nats a token, is not finite or is far worse than any untrained model's.
// A tied embedding starts out favouring the input token by up to sqrt(width).
inline bool is_ruinous(double loss, const model::ModelConfig& config) {
  return !(loss < 4 * std::log(config.vocabulary) + 2 * std::sqrt(config.width));
}

[[noreturn]] inline void fail_diverged(const RunState& state, double loss) {
  throw Diverged(
      fmt::format("training diverged: the loss is {:.3g} at update {}; lower --lr, raise --warmup, or set --clip{}",
                  loss, state.update(), state.loss_scaled ? ", and if fp16 is too narrow use --precision bf16" : ""));
}

// Takes in the latest round, whose step state is already in `state`.
inline void watch_for_divergence(RunState& state, double loss, const model::ModelConfig& config) {
  constexpr int64_t most_bad_updates = 8;
  constexpr float least_scale = 1e-4F;
  // Under loss scaling, a gradient that overflows now and then is how the scale is found.
  const bool bad = is_ruinous(loss, config) || (state.step.skip != 0 && !state.loss_scaled);
  state.bad_updates = bad ? state.bad_updates + 1 : 0;
  if (state.bad_updates >= most_bad_updates) fail_diverged(state, is_ruinous(loss, config) ? loss : NAN);
  if (state.step.loss_scale < least_scale) {
    throw Diverged(
        fmt::format("the loss scale has collapsed to {:.2g} at update {}, as gradients keep overflowing fp16; lower "
                    "--lr, or use bf16",
                    state.step.loss_scale, state.update()));
  }
}

}  // namespace nmt::train
