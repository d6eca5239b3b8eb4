// Matrix products through cuBLASLt, with a cached plan for each shape.
#pragma once

#include <cublasLt.h>

#include <array>
#include <map>
#include <unordered_set>

#include "device/cuda/queue.h"
#include "device/plugin.h"

namespace nmt::device::cuda {

class Multiplier {
 public:
  // With `fuse_gradients`, the gradients of ReLU and biases are left to cuBLASLt's epilogues, where it has them.
  Multiplier(Queue& queue, bool fuse_gradients, WarningSink warn);

  void run(const Gemm& asked);
  void run(const ProjectionBackward& op);

 private:
  struct Epilogue {
    const char* name = "gemm";
    cublasLtEpilogue_t kind = CUBLASLT_EPILOGUE_DEFAULT;
    Tensor vector, mask;  // the bias or its gradient; ReLU's bits
  };
  using Layout = Handle<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;
  struct Plan {
    Handle<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation;
    Layout a, b, out;
    std::optional<cublasLtMatmulAlgo_t> algorithm;
  };

  Gemm overwriting_zeros(Gemm op);
  // False, with nothing done, if cuBLASLt cannot.
  bool try_run(const Gemm& op, const Epilogue& epilogue);
  Plan& plan_for(const Gemm& op, const Epilogue& epilogue);
  Plan make_plan(const Gemm& op, const Epilogue& epilogue) const;

  Queue& queue_;
  bool fuse_gradients_;
  WarningSink warn_;  // null once it has been used
  Handle<cublasLtHandle_t, cublasLtDestroy> library_;
  DeviceBytes workspace_;
  std::map<std::array<int64_t, 17>, Plan> plans_;
  std::unordered_set<const void*> filled_masks_;
};

}  // namespace nmt::device::cuda
