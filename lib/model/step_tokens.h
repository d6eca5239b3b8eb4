// Describes the rows of each decoding step as the tokens of a batch, so that the layers of training can run on them.
#pragma once

#include "model/model.h"

namespace nmt::model {

// Uploads `words` to the pass's arena, as a tensor with `cols` columns.
Tensor send_list(const Pass& pass, const std::vector<int32_t>& words, int64_t cols = 1);

class StepTokens {
 public:
  explicit StepTokens(const Tokens& source);

  // The hypotheses of a sentence attend to its source together, as if they were its words.
  Tokens next(const Pass& pass, const Frontier& frontier);

 private:
  std::vector<int32_t> source_starts_{0}, words_;
  int32_t position_ = 0;
};

}  // namespace nmt::model
