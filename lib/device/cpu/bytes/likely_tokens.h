// Picks the likely tokens from a row of rough logits, and multiplies for those in floats.
#pragma once

#include "device/cpu/bytes/sign_index.h"

namespace nmt::device::cpu {

// For Gemm::only_largest. The unlikely tokens together can hold a fifth of the probability, so some of those are scored
// as well, as a sample that gives their sum. A row always draws the same sample.
class LikelyTokens {
 public:
  explicit LikelyTokens(const ByteRows& matrix);

  // For up to SignIndex::most_rows. It clears each of them in `rows`, but for those in which so many tokens may be
  // likely that all should be multiplied instead.
  void multiply(const Product& product, std::span<Product::Row> rows, Scratch& scratch) const;

 private:
  SignIndex signs_;
  std::vector<float> lifts_;  // for each token, how far below the likely ones it is still drawn
};

// The row's `out` has the results of multiply_densely(). The few huge inputs of models such as T5 make those too rough.
void rescore_likely(const Product& product, const Product::Row& row, Scratch& scratch);

// One token, however unlikely.
void score_token(const Product& product, const Product::Row& row, int32_t id, Scratch& scratch);

}  // namespace nmt::device::cpu
