// Decides how each GEMM runs: with which of cuBLASLt's epilogues, in which parts, and what to do if it declines.
#pragma once

#include <unordered_set>

#include "device/cuda/blas.h"
#include "device/plugin.h"

namespace nmt::device::cuda {

// Which gradients are left to cuBLASLt's epilogues. That saves passes over memory, but may get a slower GEMM.
struct Fusion {
  bool relu = true, bias = true;
};

class Multiplier {
 public:
  Multiplier(Queue& queue, WarningSink warn) : queue_(queue), warn_(warn), blas_(queue) {}

  void run(const Gemm& asked);
  void run(const GemmBatch& batch);
  void run(const ProjectionBackward& op);
  // For when the GPU's paths have changed.
  void forget_plans() { blas_.forget_plans(); }

  Fusion fusion;  // as far as the GPU takes those paths

 private:
  Gemm overwriting_zeros(Gemm op);
  bool run_in_aligned_parts(const Gemm& op);
  void run_whole(const Gemm& op);
  // Counts it if cuBLASLt declines.
  bool try_epilogue(const Gemm& op, const Epilogue& epilogue);

  Queue& queue_;
  WarningSink warn_;  // null once it has been used
  Blas blas_;
  std::unordered_set<const void*> filled_masks_;
};

}  // namespace nmt::device::cuda
