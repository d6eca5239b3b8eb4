// What the kernels that give a block to a row of logits share.
#pragma once

#include <cfloat>

#include "device/cuda/launch.cuh"
#include "device/cuda/reduce.cuh"

namespace nmt::device::cuda {

constexpr int most_logit_threads = 512;

inline dim3 logit_threads(int64_t cols) {
  return extent(std::min<int64_t>(round_up(divide_up(cols, 4 * pack_size), warp_size), most_logit_threads));
}

// Of some logits: the largest, and the sum of e^(logit - most).
struct Powers {
  float most = -FLT_MAX, total = 0;

  NMT_DEVICE void include(const Floats& x, int count) {
    const float before = most;
    for (int i = 0; i < pack_size; ++i) most = i < count ? fmaxf(most, x[i]) : most;
    total *= __expf(before - most);
    for (int i = 0; i < pack_size; ++i) total += i < count ? __expf(x[i] - most) : 0;
  }

  NMT_DEVICE Powers over_block() const {
    const float top = reduce_x(most, Larger{});
    return {top, reduce_x(total * __expf(most - top), Plus{})};
  }
};

}  // namespace nmt::device::cuda
