// Takes the diagonals out of a multiplication's square operands.
//
// A row that is rounded to 8 bits loses all that is under a 254th of its largest value. Beside a large diagonal that
// can be every other value, though together they matter as much as it does.
#pragma once

#include "device/cpu/context.h"
#include "device/ops.h"

namespace nmt::device::cpu {

// Sets op.out to what the diagonals contribute, and returns the Gemm that adds the rest. Its square operands are
// copies in `room`. `op` is fp32, and has no transposes, bias, ReLU or accumulation.
Gemm multiply_diagonals(Context& context, const Gemm& op, Scratch& room);

}  // namespace nmt::device::cpu
