// Multiplies a row that is mostly zeros, as after the ReLU of a trained model, by only those weights that it needs.
#pragma once

#include "device/cpu/bytes/product.h"

namespace nmt::device::cpu {

// Whether this way is the faster for a row.
bool is_sparse(const float* row, int64_t cols);

// A transposed copy of a matrix, in which the weights of each term lie together.
class ByteColumns {
 public:
  explicit ByteColumns(const ByteRows& matrix);

  void multiply(const Product& product, const Product::Row& row, Scratch& scratch) const;

 private:
  int64_t pitch_;
  HugeVector<int8_t> bytes_;
};

}  // namespace nmt::device::cpu
