// fp32 matrix multiplications computed with 8-bit integers.
//
// The sum is cut into runs of at most 512 terms. In a run, each row of `a` is rounded to 254 steps between its least
// and its largest value, and each column of `b` to 127 steps either side of 0. The columns of a transposed `b`, which
// are the rows of a weight matrix, keep one step for all runs. Gemm::a_holds says how `a` is rounded.
//
// The integer sums are exact, with any instruction set. A row of the result depends on no other row of `a`, and nothing
// is remembered from one multiplication to the next.
#pragma once

#include "device/cpu/gemm/packed.h"

namespace nmt::device::cpu {

// `vnni` is as in Processor.
IntegerKind int8_gemm(bool vnni);

}  // namespace nmt::device::cpu
