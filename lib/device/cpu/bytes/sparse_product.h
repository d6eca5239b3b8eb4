// Multiplies a row that is mostly zeros, as after the ReLU of a trained model, by only those weights that it needs.
#pragma once

#include <span>

#include "device/cpu/bytes/product.h"

namespace nmt::device::cpu {

// Whether this way is the faster for a row.
bool is_sparse(const float* row, int64_t cols);

// A transposed copy of a matrix, in strips of Product::column_step columns.
class ByteColumns {
 public:
  explicit ByteColumns(const ByteRows& matrix);

  // All the rows are sparse.
  void multiply(const Product& product, std::span<const Product::Row> rows, Scratch& scratch) const;

 private:
  int64_t strip_bytes_;
  HugeVector<int8_t> bytes_;
};

}  // namespace nmt::device::cpu
