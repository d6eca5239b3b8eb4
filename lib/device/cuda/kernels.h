// The ops that are kernels of our own. Each function launches, and returns at once.
#pragma once

#include "device/cuda/queue.h"
#include "device/ops.h"

namespace nmt::device::cuda {

void run(Queue& queue, const Copy& op);
void run(Queue& queue, const SumRows& op);
void run(Queue& queue, const Quantize& op);
void run(Queue& queue, const Dequantize& op);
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
void run(Queue& queue, const Ssru& op);
void run(Queue& queue, const SsruBackward& op);
void run(Queue& queue, const CrossEntropy& op);
void run(Queue& queue, const Softmax& op);
void run(Queue& queue, const TopK& op);
void run(Queue& queue, const Draw& op);
void run(Queue& queue, const SumSquares& op);
void run(Queue& queue, const JudgeUpdate& op);
void run(Queue& queue, const AdamW& op);
void run(Queue& queue, const Momentum& op);
void run(Queue& queue, const Blend& op);
void run(Queue& queue, const Descend& op);
void run(Queue& queue, const Difference& op);
void run(Queue& queue, const PartialSums& sums);

// The cells of one time step in one direction or two, which write to no common memory.
template <class Cell>
struct BothWays {
  Cell of[2];
  int count;
};
void run(Queue& queue, const BothWays<LstmCell>& cells);
void run(Queue& queue, const BothWays<LstmCellBackward>& cells);

// All the steps of a layer that fits. `outs` takes the output of each direction, one below the other.
bool fits_one_kernel(const Queue& queue, const Recurrence& layer);
void run_in_one_kernel(Queue& queue, const LstmSteps& op, const Tensor& outs);
void run_in_one_kernel(Queue& queue, const LstmStepsBackward& op);

// A kernel, as a graph can be given a kernel's new size but not a memset's. `bytes` is even.
void run_zero(Queue& queue, void* first, int64_t bytes);

// For what cuBLASLt declines: a whole GEMM, or only its bias and ReLU, which are then applied to `out` in place.
void run_plain_gemm(Queue& queue, const Gemm& op);
void run_epilogue(Queue& queue, const Gemm& op);

// Any one kernel, to ask the runtime which code it would run on this GPU.
const void* sample_kernel();

}  // namespace nmt::device::cuda
