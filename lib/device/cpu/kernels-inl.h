// The kernels behind kernels.h, in one instruction set.
#include <hwy/highway.h>

#include "device/cpu/context.h"

HWY_BEFORE_NAMESPACE();
namespace nmt::device::cpu::HWY_NAMESPACE {

void convert(const Tensor& out, const Tensor& in);
void add_to(const Tensor& out, const Tensor& in);
// Attention in a decoding step, where few queries share their keys: not causal, and with neither dropout nor a bias.
void attend_in_place(Context& context, const Attention& op);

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
void run(Context& context, const Ssru& op);
void run(Context& context, const SsruBackward& op);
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

}  // namespace nmt::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
