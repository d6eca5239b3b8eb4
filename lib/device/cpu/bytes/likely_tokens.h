// Picks the likely tokens from a row of rough logits, and multiplies for those in floats.
#pragma once

#include "device/cpu/bytes/product.h"

namespace nmt::device::cpu {

// Estimates are stored so much lower, so that those which are left count for nothing beside the true logits.
constexpr float estimate_shift = -40;

// The row's `out` holds such estimates. False if so many tokens may be likely that all should be multiplied instead.
bool score_likely(const Product& product, const Product::Row& row, Scratch& scratch);

// It holds the results of multiply_densely(). The few huge inputs of some models, as of T5, make those too rough.
void rescore_likely(const Product& product, const Product::Row& row, Scratch& scratch);

// One token, however unlikely.
void score_token(const Product& product, const Product::Row& row, int32_t id, Scratch& scratch);

}  // namespace nmt::device::cpu
