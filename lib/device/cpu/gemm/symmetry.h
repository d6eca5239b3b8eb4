// Two of the three products of Muon are symmetric, so that about half of each is enough.
#pragma once

#include <functional>

#include "device/cpu/context.h"
#include "device/cpu/gemm/split.h"

namespace nmt::device::cpu {

// Whether it is x x' or x' x of directions, or the square of a polynomial.
bool is_symmetric(const Gemm& op);

// `part` is this tile of such a product. The bands cover what it has below the diagonal, and begin at its first column.
void for_bands_to_diagonal(const Gemm& part, const Tile& tile, const std::function<void(const Gemm&)>& multiply);

// Copies the part below the diagonal to that above.
void mirror(Context& context, const Tensor& square);

}  // namespace nmt::device::cpu
