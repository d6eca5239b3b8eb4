// Tiles multiplied by oneDNN: in fp32, or in bf16 where the processor has it. Other 16-bit operands are widened first.
#pragma once

#include "device/cpu/context.h"
#include "device/cpu/gemm/matmul_cache.h"
#include "device/gemm_columns.h"

namespace nmt::device::cpu {

// Parts of a Gemm. Only the first of its terms sets the result, and the others add to it.
Gemm rows_of(Gemm op, int64_t first, int64_t count);
Gemm terms_of(Gemm op, int64_t first, int64_t count);

class FloatGemm {
 public:
  // A sum should be cut at multiples of this.
  static constexpr int64_t depth_step = 32;

  explicit FloatGemm(int threads);

  // Calls with different values of `thread` may run at the same time.
  void multiply(const Gemm& tile, int thread);

 private:
  void run_piece(const Gemm& piece, int thread);
  void run_widened(const Gemm& piece, int thread);

  bool has_bf16_;
  MatmulCache cache_;
  std::vector<Scratch> widened_;
};

}  // namespace nmt::device::cpu
