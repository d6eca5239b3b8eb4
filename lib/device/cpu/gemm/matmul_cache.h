// oneDNN's matmul primitives, made once for each shape and run on the calling thread.
#pragma once

#include <memory>

#include "device/ops.h"

namespace nmt::device::cpu {

class MatmulCache {
 public:
  explicit MatmulCache(int threads);
  ~MatmulCache();

  // In fp32, or bf16 if the processor has it. Calls with different values of `thread` may run at the same time.
  void multiply(const Gemm& op, int thread);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace nmt::device::cpu
