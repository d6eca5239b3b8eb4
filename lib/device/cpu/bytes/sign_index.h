// Estimates the logits of all tokens from one bit of each weight. It needs no text to learn from.
//
// Each column of the matrix is centred and scaled to the deviation 1, which moves into the input. A row is then taken
// as its signs times its mean size. The sum over four signs is looked up in a table of 16, for 32 rows at once, as in
// the fast scan of André et al. 2015.
#pragma once

#include <span>

#include "device/cpu/bytes/product.h"

namespace nmt::device::cpu {

class SignIndex {
 public:
  static constexpr int64_t most_rows = 4;
  // So that the sums fit 16 bits.
  static constexpr int64_t most_cols = 8192;

  explicit SignIndex(const ByteRows& matrix);

  // Sets each `out` to the estimates, plus `shift`. They are meant for the likely tokens, and too high for most others.
  void estimate(const Product& product, std::span<const Product::Row> rows, float shift, Scratch& scratch) const;

 private:
  int64_t cols_;                           // in whole units
  std::vector<float> means_, deviations_;  // of the columns
  std::vector<float> sizes_;               // of the rows
  HugeVector<uint8_t> signs_;              // for each 32 rows and 8 columns, a byte of each row
};

}  // namespace nmt::device::cpu
