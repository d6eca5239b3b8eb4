// Two of the three products of Muon are symmetric, so that about half of each is enough.
#pragma once

#include "device/cpu/context.h"

namespace nmt::device::cpu {

// Whether it is x x' or x' x of directions, or the square of a polynomial.
bool is_symmetric(const Gemm& op);

// Copies the part below the diagonal to that above.
void mirror(Context& context, const Tensor& square);

}  // namespace nmt::device::cpu
