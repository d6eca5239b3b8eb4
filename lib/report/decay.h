// Tells learning from the effect of a learning rate that decays to 0.
//
// A high rate keeps the weights noisy, and the loss falls as the noise does, to the very end, even if nothing is left
// to learn. The part of the run with a low rate also learns little, even if much is left. So the last fall of the loss
// does not show whether a longer run would be better. The whole curve does, as fitted by
//
//   loss = floor + learning / sqrt(sum of the rates so far) + noise * rate.
#pragma once

#include <optional>

#include "report/history.h"

namespace nmt::report {

// In nats a token.
struct DecayFit {
  double doubling_gain;        // how much lower the loss of a run of twice the length would end
  double error;                // the standard error of that
  double last_quarter_learnt;  // the part of the last quarter's fall that is not due to the rate
};

// Empty unless the rate has decayed to near 0, with at least 5 validations after the first fifth of the run.
std::optional<DecayFit> fit_decay(const History& run);

}  // namespace nmt::report
