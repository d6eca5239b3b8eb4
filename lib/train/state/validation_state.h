// What a run remembers of its validations, beside their scores.
#pragma once

#include <cstdint>
#include <string>

namespace nmt::train {

// The most target tokens of each validation set that are used; 0 before the first validation.
struct Subsets {
  int64_t loss_tokens = 0, bleu_tokens = 0;
};

struct ValidationState {
  Subsets subsets;
  int64_t last_update = 0;
  double cost = 0;    // of all so far, in tokens of training
  std::string basis;  // of the scores that are ranked; see ValidationScore
};

}  // namespace nmt::train
