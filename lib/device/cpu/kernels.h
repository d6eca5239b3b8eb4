// The CPU's kernel for each op but Gemm. Each picks the best instruction set at run time.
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

void run(Context& context, const Zero& op);
void run(Context& context, const Copy& op);
void run(Context& context, const SumRows& op);
void run(Context& context, const Quantize& op);
void run(Context& context, const Dequantize& op);
void run(Context& context, const Embed& op);
void run(Context& context, const EmbedBackward& op);
void run(Context& context, const AddNorm& op);
void run(Context& context, const AddNormBackward& op);
void run(Context& context, const ApplyDropout& op);
void run(Context& context, const Activate& op);
void run(Context& context, const ActivateBackward& op);
void run(Context& context, const BiasBackward& op);
void run(Context& context, const Attention& op);
void run(Context& context, const AttentionBackward& op);
void run(Context& context, const AttentionStep& op);
void run(Context& context, const LstmCell& op);
void run(Context& context, const LstmCellBackward& op);
void run(Context& context, const CrossEntropy& op);
void run(Context& context, const Softmax& op);
void run(Context& context, const TopK& op);
void run(Context& context, const Draw& op);
void run(Context& context, const SumSquares& op);
void run(Context& context, const JudgeUpdate& op);
void run(Context& context, const AdamW& op);
void run(Context& context, const Momentum& op);
void run(Context& context, const Blend& op);
void run(Context& context, const Descend& op);
void run(Context& context, const Difference& op);
void run(Context& context, const Nesterov& op);

}  // namespace nmt::device::cpu
