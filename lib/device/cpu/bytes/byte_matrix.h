// What the kernels do with a ByteMatrix.
#pragma once

#include "device/byte_matrix.h"
#include "device/cpu/context.h"

namespace nmt::device::cpu {

const ByteRows& rows_of(const ByteMatrix& matrix);

// A Gemm of fp32 tensors with this matrix as its transposed `b`, which does not accumulate. Each row of `a` is
// multiplied in the way that suits it, whatever the other rows are.
void multiply_bytes(Context& context, const Gemm& op, const ByteMatrix& matrix);

}  // namespace nmt::device::cpu
