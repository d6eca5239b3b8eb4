// The `b` of a Gemm in the form in which integers multiply it.
#pragma once

#include "device/cpu/context.h"
#include "device/cpu/gemm/split.h"

namespace nmt::device::cpu {

inline int64_t depth_of(const Gemm& op) { return op.transpose_a ? op.a.rows : op.a.cols; }

// The size of nearly equal parts of `total`, on a multiple of 16, as `most` is.
constexpr int64_t part_size(int64_t total, int64_t most) {
  return round_up(divide_up(total, divide_up(total, most)), 16);
}

// A line is rounded at random by adding successive multiples of the golden ratio, modulo 1, from a start that its own
// values give. So the same values are always rounded alike.
constexpr uint32_t golden = 0x9E3779B9;

// The sum is cut into runs of terms, and each run into strips of tile_col_step columns. A strip's layout is its kind's.
struct Packed {
  float* words = nullptr;
  int64_t run = 0, strip_words = 0, run_words = 0;

  // The part from this term and column on, which begin a run and a strip.
  Packed from(int64_t term, int64_t col) const {
    return {words + term / run * run_words + col / tile_col_step * strip_words, run, strip_words, run_words};
  }
};

// One kind of multiplication of fp32 tensors as integers. Each call works on the calling thread.
struct IntegerKind {
  int64_t (*run_for)(int64_t depth);
  // For a long sum with a small result, whose runs threads will share out.
  int64_t (*shared_run_for)(int64_t depth);
  int64_t (*strip_words)(int64_t run);
  // `b` is one strip: of one run, or if it is `transposed`, of all.
  void (*pack)(const Packed& to, const Tensor& b, bool transposed, Scratch& scratch);
  void (*multiply)(const Gemm& op, const Packed& b, Scratch& scratch);
};

}  // namespace nmt::device::cpu
