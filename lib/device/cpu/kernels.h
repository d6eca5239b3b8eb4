// The CPU's kernels, which pick the best instruction set at run time.
#pragma once

#include "device/cpu/context.h"
#include "device/ops.h"

namespace nmt::device::cpu {

// Takes the best that the processor has and the variable NMT_MAX_ISA allows, and returns its name.
const char* choose_instruction_set();

// out = in, between any two number types, on the calling thread alone.
void convert(const Tensor& out, const Tensor& in);
// out += in, in fp32, likewise.
void add_to(const Tensor& out, const Tensor& in);

// Any op that is not made of Gemms.
void run_kernel(Context& context, const Op& op);

}  // namespace nmt::device::cpu
