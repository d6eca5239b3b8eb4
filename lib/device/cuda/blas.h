// cuBLASLt, wrapped once: a cached plan for each problem, and an algorithm that problems of like size share.
#pragma once

#include <cublasLt.h>

#include <array>
#include <map>

#include "device/cuda/queue.h"
#include "device/ops.h"

namespace nmt::device::cuda {

// What cuBLASLt does to the result as it stores it. It stands in for the Gemm's own `bias` and `relu`.
struct Epilogue {
  const char* name = "gemm";
  cublasLtEpilogue_t kind = CUBLASLT_EPILOGUE_DEFAULT;
  Tensor vector, mask;  // the bias or its gradient; ReLU's bits
};

inline int64_t depth_of(const Gemm& op) { return op.transpose_a ? op.a.rows : op.a.cols; }
inline double flops_of(const Gemm& op) {
  return 2 * static_cast<double>(op.out.size()) * static_cast<double>(depth_of(op));
}

class Blas {
 public:
  explicit Blas(Queue& queue);

  // False, with nothing done, if cuBLASLt cannot.
  bool try_run(const GemmBatch& batch, const Epilogue& epilogue = {});
  void forget_plans() { plans_.clear(), algorithms_.clear(); }

 private:
  using Key = std::array<int64_t, 21>;
  using Algorithm = std::optional<cublasLtMatmulAlgo_t>;
  struct Plan;

  static Key key_of(const GemmBatch& batch, const Epilogue& epilogue);
  std::shared_ptr<Plan> make_plan(const GemmBatch& batch, const Epilogue& epilogue);
  const Algorithm& shared_algorithm(const GemmBatch& batch, const Epilogue& epilogue);
  Algorithm best_algorithm(const GemmBatch& batch, const Epilogue& epilogue);
  // Up to `count` algorithms, the most promising first.
  std::vector<cublasLtMatmulAlgo_t> ask_heuristic(const GemmBatch& batch, const Epilogue& epilogue, int count);

  Queue& queue_;
  Handle<cublasLtHandle_t, cublasLtDestroy> library_;
  DeviceBytes workspace_;
  std::map<Key, std::shared_ptr<Plan>> plans_;  // shared with the launches that are held back
  std::map<Key, Algorithm> algorithms_;         // for rounded counts of rows
};

}  // namespace nmt::device::cuda
