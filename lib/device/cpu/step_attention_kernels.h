// Attention in a decoding step, where few queries share their keys.
#pragma once

#include "device/cpu/context.h"

namespace nmt::device::cpu {

// For an op that is not causal, and has neither dropout nor a bias.
void attend_in_place(Context& context, const Attention& op);

}  // namespace nmt::device::cpu
