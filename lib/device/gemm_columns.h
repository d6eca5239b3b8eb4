// The part of a matrix multiplication that gives some columns of its result.
#pragma once

#include "device/ops.h"

namespace nmt::device {

inline Gemm cols_of(Gemm op, int64_t first, int64_t count) {
  op.out = op.out.col_range(first, count);
  if (op.b) op.b = op.transpose_b ? op.b.row_range(first, count) : op.b.col_range(first, count);
  if (op.bias) op.bias = op.bias.col_range(first, count);
  return op;
}

}  // namespace nmt::device
