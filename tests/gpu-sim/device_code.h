// Comes before every .cu file that the host compiler builds, and supplies what nvcc has built in.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>

#include "gpu-sim/sim.h"
#include "gpu-sim/threads.h"

// Inlining everything would make the sanitizer's build ten times as slow.
#undef __forceinline__
#define __forceinline__ inline
#undef __launch_bounds__
#define __launch_bounds__(...)
#define cudaLaunchKernelEx nmt::sim::launch_kernel
#define __expf nmt::sim::fast_exponential  // the C library declares that name for itself

namespace nmt::sim {

// The arguments are copied now, and the kernel runs later.
template <class... Parameters>
std::function<void()> bind_kernel(const void* kernel, void** arguments) {
  const auto next = [&arguments] { return *arguments++; };
  const std::tuple<Parameters...> copies{*static_cast<const Parameters*>(next())...};
  return [=] { std::apply(reinterpret_cast<void (*)(Parameters...)>(const_cast<void*>(kernel)), copies); };
}

template <class... Parameters>
cudaError_t launch_kernel(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                          std::type_identity_t<Parameters>... arguments) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer argument counts with its own size.
  static_assert((sizeof(Parameters) + ... + 0) <= 4096, "a kernel's arguments are limited to 4 KB");
  void* pointers[] = {&arguments...};
  return enqueue_kernel(*config, reinterpret_cast<const void*>(kernel), &bind_kernel<Parameters...>, pointers);
}

// The fast functions err by as much as CUDA's guide allows, up or down by a hash of the result. As on a GPU, a result
// that is a power of two stays exact.
inline float off_by(float exact, int ulps) {
  const auto bits = std::bit_cast<uint32_t>(exact);
  if (!std::isnormal(exact) || bits << 9 == 0) return exact;
  return std::bit_cast<float>(bits * 0x9E3779B9U >> 31 != 0 ? bits + ulps : bits - ulps);
}

inline float fast_exponential(float x) {
  static const bool has_base_two = is_wrong("exponential");
  return off_by(has_base_two ? std::exp2(x) : std::exp(x),
                std::abs(x) < 100 ? 2 + static_cast<int>(std::abs(1.173F * x)) : 0);
}

}  // namespace nmt::sim

using std::max;
using std::min;

inline float rsqrtf(float x) { return nmt::sim::off_by(1 / std::sqrt(x), 2); }
inline float __fdividef(float x, float y) { return std::abs(y) > 0x1p126F ? x * 0 : nmt::sim::off_by(x / y, 2); }
inline int __popc(unsigned bits) { return std::popcount(bits); }

inline void __syncthreads(int site = __builtin_LINE()) { nmt::sim::meet_block(site); }

template <class Word>
Word __shfl_sync(unsigned mask, Word word, int lane, int site = __builtin_LINE()) {
  const auto* offers = nmt::sim::meet_warp(mask, site, {std::bit_cast<uint32_t>(word)});
  return std::bit_cast<Word>(static_cast<uint32_t>(offers[lane & (nmt::sim::warp_size - 1)].word));
}

template <class Word>
Word __shfl_xor_sync(unsigned mask, Word word, int bits, int site = __builtin_LINE()) {
  return __shfl_sync(mask, word, nmt::sim::lane() ^ bits, site);
}

inline unsigned __ballot_sync(unsigned mask, bool vote, int site = __builtin_LINE()) {
  const auto* offers = nmt::sim::meet_warp(mask, site, {vote ? 1U : 0U});
  unsigned votes = 0;
  for (int lane = 0; lane < nmt::sim::warp_size; ++lane) votes |= offers[lane].word << lane;
  return votes;
}

// One fiber runs at a time, so every write is seen at once, and every update is atomic.
inline void __threadfence() {}

inline unsigned atomicInc(unsigned* counter, unsigned limit) {
  const unsigned before = *counter;
  *counter = before >= limit ? 0 : before + 1;
  return before;
}
