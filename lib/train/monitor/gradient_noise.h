// The gradient noise scale of McCandlish et al. 2018. The mean gradient of b tokens has an expected squared norm of
// signal + variance / b, so the norms of a whole update and of a part of it give both terms.
#pragma once

#include <optional>

#include "train/update/updater.h"

namespace nmt::train {

// What an update should measure. It follows from the settings alone, so that a resumed run rounds as it would have.
// A probe costs one reading of the gradient. Where it must also split the only micro-batch it may cost as much as an
// update, if the halves are too small for the device, and so is rarer.
inline Replica::Probe probe_for(int64_t update, const Settings& settings, int ranks,
                                const device::DeviceTraits& traits) {
  const int64_t tokens = settings.batch_tokens;
  const bool splits = ranks == 1 && tokens <= settings.micro_tokens;
  const int64_t period = !splits ? 16 : traits.lag > 0 || tokens < 256 ? 128 : tokens < 1024 ? 64 : 32;
  if (update % period != 0) return Replica::Probe::none;
  return ranks == 1 ? Replica::Probe::first_micro_batch : Replica::Probe::whole_gradient;
}

// Unbiased, but one is very noisy; the signal may even be negative.
struct NoiseSample {
  double variance = 0, signal = 0;
};

inline std::optional<NoiseSample> noise_sample(const Outcome& outcome, int64_t target_tokens) {
  const auto tokens = static_cast<double>(target_tokens);
  double whole_squares = 0, part_squares = 0, inverse_part = 0, parts = 0;
  for (const RankReport& report : outcome.reports) {
    whole_squares += report.squares;
    const auto part = static_cast<double>(report.host.probed_tokens);
    if (part == 0 || part >= tokens) continue;
    // A part's gradient was divided by the tokens of the whole.
    part_squares += report.probed_squares * (tokens / part) * (tokens / part);
    inverse_part += 1 / part;
    ++parts;
  }
  if (parts == 0 || outcome.state.skip != 0 || !(whole_squares > 0) || !std::isfinite(part_squares))
    return std::nullopt;
  // The ratio to the norm takes the loss scale out.
  const double whole = double{outcome.state.gradient_norm} * outcome.state.gradient_norm;
  const double variance = whole * (part_squares / parts / whole_squares - 1) / (inverse_part / parts - 1 / tokens);
  return NoiseSample{variance, whole - variance / tokens};
}

}  // namespace nmt::train
