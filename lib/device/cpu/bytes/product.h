// One thread's part of a Gemm whose transposed `b` is ByteRows.
#pragma once

#include "device/byte_rows.h"
#include "device/cpu/context.h"

namespace nmt::device::cpu {

// out = relu?(a b' + bias), for the columns from `first` to `end`. The first is a multiple of column_step.
struct Product {
  static constexpr int64_t column_step = 64;

  struct Row {
    const float* in;
    float* out;
  };

  const ByteRows& b;
  const float* bias;  // may be null
  bool relu;
  int64_t first, end;
};

}  // namespace nmt::device::cpu
