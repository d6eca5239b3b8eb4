// Matrix products on the CPU: cut into tiles, each of which one thread gives to oneDNN or multiplies as integers.
#pragma once

#include <vector>

#include "device/cpu/context.h"
#include "device/cpu/gemm/integer_gemm.h"
#include "device/cpu/gemm/matmul_cache.h"

namespace nmt::device::cpu {

class Multiplier {
 public:
  explicit Multiplier(Context& context)
      : context_(context), team_(context.team()), cache_(team_.size()), widened_(team_.size()) {}

  // Whether the processor multiplies bf16 itself. If not, and for fp16 always, operands are widened first.
  bool has_bf16() const { return cache_.has_bf16(); }
  void use_integers() { integers_.resize(team_.size()); }
  void run(const Gemm& op);

 private:
  void run_by_terms(const Gemm& op, int parts);
  void run_tile(const Gemm& tile, int thread);
  void run_piece(const Gemm& piece, int thread);
  void run_widened(const Gemm& piece, int thread);

  Context& context_;
  WorkerTeam& team_;
  MatmulCache cache_;
  std::vector<Scratch> widened_;
  std::vector<IntegerMultiplier> integers_;
};

}  // namespace nmt::device::cpu
