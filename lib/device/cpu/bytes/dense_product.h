// Multiplies rows of floats by stored bytes, as those lie, with AVX2's sums of pairs of 8-bit products.
//
// Widening each such sum to 32 bits would halve the speed, so 16 products add up in 16 bits first. For that, each group
// of 16 activations is rounded with a step of its own, such that the sizes of its bytes sum to at most 255. That loses
// about as much as 8 bits with one step for the row. The steps are whole multiples of one unit, so the widening also
// applies them, and the sum of a row is an exact integer: it depends on no other row, and on no tiling.
#pragma once

#include <span>

#include "device/cpu/bytes/product.h"

namespace nmt::device::cpu {

void multiply_densely(const Product& product, std::span<const Product::Row> rows, Scratch& scratch);

}  // namespace nmt::device::cpu
