// The form in which a change of the weights travels: 2 bits a value, and a byte for the scale of each 64. A row of the
// embedding has scales of its own, so the small change of a rare word is not drowned by a frequent one's.
#pragma once

#include <cstdint>
#include <span>

#include "base/rounding.h"

namespace nmt::train {

constexpr int64_t code_block = 64, code_block_bytes = 1 + code_block / 4;
constexpr double code_bytes_a_value = static_cast<double>(code_block_bytes) / code_block;

constexpr int64_t coded_bytes(int64_t values) { return divide_up(values, code_block) * code_block_bytes; }

// What it leaves out is always less than the change. A block that is not finite counts as zeros.
void encode_change(std::span<const float> change, uint8_t* code);
// sum += weight * the change.
void add_change(const uint8_t* code, float weight, std::span<float> sum);

}  // namespace nmt::train
