#include "train/divergence.h"

#include <cmath>

#include "base/units.h"

namespace nmt::train {
namespace {

constexpr int64_t most_bad_updates = 8;

// A tied embedding starts out favouring the input token by up to sqrt(width).
bool is_ruinous(double loss, const model::ModelConfig& config) {
  return !(loss < 4 * std::log(config.vocabulary) + 2 * std::sqrt(config.width));
}

[[noreturn]] void fail_diverged(const RunState& state, double loss) {
  throw Diverged(fmt::format(
      "training diverged: the loss is {:.3g} at update {}; lower --lr, raise --warmup, or set --clip{}", loss,
      state.update(),
      state.loss_scaled ? ", and if fp16 is too narrow use --precision bf16, or fp32 on a GPU before sm_80" : ""));
}

}  // namespace

void check_loss(const RunState& state, double loss, const model::ModelConfig& config) {
  if (is_ruinous(loss, config)) fail_diverged(state, loss);
}

void watch_for_divergence(RunState& state, double loss, const model::ModelConfig& config) {
  constexpr float least_scale = 1e-4F;
  // Under loss scaling, a gradient that overflows now and then is how the scale is found.
  const bool bad = is_ruinous(loss, config) || (state.step.skip != 0 && !state.loss_scaled);
  state.bad_updates = bad ? state.bad_updates + 1 : 0;
  if (state.bad_updates >= most_bad_updates) fail_diverged(state, is_ruinous(loss, config) ? loss : NAN);
  if (state.step.loss_scale < least_scale) {
    throw Diverged(
        fmt::format("the loss scale has collapsed to {:.2g} at update {}, as gradients keep overflowing fp16; lower "
                    "--lr, or use --precision bf16, or fp32 on a GPU before sm_80",
                    state.step.loss_scale, state.update()));
  }
}

void check_updates_were_applied(const RunState& state) {
  if (state.step.adam_steps > 0 && state.skipped_in_a_row < most_bad_updates) return;
  if (!state.loss_scaled) fail_diverged(state, NAN);
  throw Diverged(
      fmt::format("the run ends with {} in a row skipped, as gradients overflowed fp16; lower --loss-scale, or use "
                  "--precision bf16, or fp32 on a GPU before sm_80",
                  format_count(state.skipped_in_a_row, "update")));
}

}  // namespace nmt::train
