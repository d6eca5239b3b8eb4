// The ops that are kernels of our own. Each function launches, and returns at once.
#pragma once

#include "device/cuda/queue.h"
#include "device/ops.h"

namespace nmt::device::cuda {

void run(Queue& queue, const Copy& op);
void run(Queue& queue, const SumRows& op);
void run(Queue& queue, const Embed& op);
void run(Queue& queue, const EmbedBackward& op);
void run(Queue& queue, const AddNorm& op);
void run(Queue& queue, const AddNormBackward& op);
void run(Queue& queue, const ApplyDropout& op);
void run(Queue& queue, const Activate& op);
void run(Queue& queue, const ActivateBackward& op);
void run(Queue& queue, const BiasBackward& op);
void run(Queue& queue, const Attention& op);
void run(Queue& queue, const AttentionBackward& op);
void run(Queue& queue, const AttentionStep& op);
void run(Queue& queue, const LstmCell& op);
void run(Queue& queue, const LstmCellBackward& op);
void run(Queue& queue, const CrossEntropy& op);
void run(Queue& queue, const TopK& op);
void run(Queue& queue, const SumSquares& op);
void run(Queue& queue, const JudgeUpdate& op);
void run(Queue& queue, const AdamW& op);
void run(Queue& queue, const Momentum& op);
void run(Queue& queue, const Blend& op);
void run(Queue& queue, const Descend& op);
void run(Queue& queue, const Difference& op);
void run(Queue& queue, const Nesterov& op);
void run(Queue& queue, const PartialSums& sums);

// For the products that cuBLASLt declines.
void run_plain_gemm(Queue& queue, const Gemm& op);

// Any one kernel, to ask the runtime which code it would run on this GPU.
const void* sample_kernel();

}  // namespace nmt::device::cuda
