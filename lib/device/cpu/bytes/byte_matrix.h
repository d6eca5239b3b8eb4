// Weights that never change, multiplied from the bytes of an int8 checkpoint as those lie. It needs AVX2.
#pragma once

#include "device/byte_rows.h"
#include "device/cpu/context.h"

namespace nmt::device::cpu {

// For PackedMatrix::bytes. Any number of threads may use it at once.
std::shared_ptr<const ByteMatrix> make_byte_matrix(ByteRows rows);
const ByteRows& rows_of(const ByteMatrix& matrix);

// A Gemm of fp32 tensors with this matrix as its transposed `b`, which does not accumulate. Each row of `a` is
// multiplied in the way that suits it, whatever the other rows are.
void multiply_bytes(Context& context, const Gemm& op, const ByteMatrix& matrix);

}  // namespace nmt::device::cpu
