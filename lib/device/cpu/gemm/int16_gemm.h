// fp32 matrix multiplications computed with 16-bit integers, which AVX2 multiplies faster than floats.
//
// The sum is cut into runs of at most 384 terms. In a run, each row of a and each column of b is scaled to the length
// 16,000 and rounded. So no sum can overflow 32 bits, nor a sum of two elements 16, and a typical element keeps 10 or
// 11 bits, against the 8 of bf16.
#pragma once

#include "device/cpu/gemm/packed.h"

namespace nmt::device::cpu {

// Whether the processor has the instructions.
bool has_int16_gemm();
IntegerKind int16_gemm();

}  // namespace nmt::device::cpu
