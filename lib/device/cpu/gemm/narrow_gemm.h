// fp32 matrix multiplications computed with 8-bit integers and 16-bit sums, which AVX2 does twice as fast as int16.
//
// The sum is cut into runs of at most 256 terms, and a run is summed in two halves. Each row of a and each column of b
// is scaled so that neither of its halves is longer than 172, and rounded. So no sum can overflow, and a typical
// element keeps 5 or 6 bits. Gradients are rounded at random; outliers and diagonals get no care.
//
// A row of the result depends on no other row of a plain `a`, and nothing is remembered from one multiplication to the
// next.
#pragma once

#include "device/cpu/gemm/packed.h"

namespace nmt::device::cpu {

// It needs what int16_gemm() does.
IntegerKind narrow_gemm();

}  // namespace nmt::device::cpu
