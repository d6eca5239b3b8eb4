// fp32 matrix products computed with 16-bit integers, which AVX2 multiplies faster than floats.
//
// The sum is cut into runs of at most 384 terms. In a run, each row of a and each column of b is scaled to the length
// 16,000 and rounded. So no sum can overflow 32 bits, nor a sum of two elements 16, and a typical element keeps 10 or
// 11 bits, against the 8 of bf16.
#pragma once

#include <map>

#include "device/cpu/context.h"

namespace nmt::device::cpu {

// Whether the processor has the instructions.
bool has_integer_products();

// Serves one thread.
class IntegerMultiplier {
 public:
  void multiply(const Gemm& op);

 private:
  // Where the rounded form of a block of b goes, and whether it is there already.
  std::pair<float*, bool> place_for(const Tensor& block, const Gemm& op, int64_t words);

  Scratch a_, b_, kept_;
  // The blocks in `kept_`, all of one Gemm::b_stamp.
  std::map<std::tuple<void*, int64_t, int64_t, bool>, int64_t> offsets_;
  int64_t kept_words_ = 0;
  uint64_t stamp_ = 0;
};

}  // namespace nmt::device::cpu
