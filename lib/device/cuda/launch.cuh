// The one way in which a kernel is launched, and the grid that walks a matrix a pack at a time.
#pragma once

#include <algorithm>
#include <type_traits>
#include <utility>

#include "device/cuda/kernels.h"
#include "device/cuda/pack.cuh"

// The instance of a kernel template for a number type.
#define NMT_KERNEL_FOR(type, kernel) \
  ((type) == DType::f32 ? &kernel<float> : (type) == DType::bf16 ? &kernel<__nv_bfloat16> : &kernel<__half>)  // NOLINT

namespace nmt::device::cuda {

struct Grid {
  dim3 blocks, threads;
  int64_t shared_bytes = 0;
};

inline dim3 extent(int64_t x, int64_t y = 1) { return {static_cast<unsigned>(x), static_cast<unsigned>(y)}; }

template <class... Arguments, size_t... index>
cudaError_t start_kernel(const Launch& launch, cudaStream_t stream, std::index_sequence<index...> /*indices*/) {
  cudaLaunchConfig_t config{};
  config.gridDim = launch.blocks;
  config.blockDim = launch.threads;
  config.dynamicSmemBytes = launch.shared_bytes;
  config.stream = stream;
  const Launch::Arguments arguments = launch.arguments();
  const auto kernel = reinterpret_cast<void (*)(Arguments...)>(const_cast<void*>(launch.kernel));
  return cudaLaunchKernelEx(&config, kernel, *static_cast<const Arguments*>(arguments[index])...);
}

template <class... Arguments>
void launch(Queue& queue, const Work& work, const Grid& grid, void (*kernel)(Arguments...),
            const std::type_identity_t<Arguments>&... arguments) {
  Launch made{[name = work.name](const Launch& self, cudaStream_t stream) {
                check_launch(start_kernel<Arguments...>(self, stream, std::index_sequence_for<Arguments...>()), name);
              },
              reinterpret_cast<const void*>(kernel), grid.blocks, grid.threads,
              static_cast<unsigned>(grid.shared_bytes)};
  (made.add(arguments), ...);
  if (grid.shared_bytes > 48 << 10) queue.raise_shared_limit(made.kernel);
  queue.submit(work, std::move(made));
}

constexpr int pack_threads = 256;

inline Grid pack_grid(const Queue& queue, int64_t rows, int64_t cols) {
  const int64_t blocks = divide_up(rows * divide_up(cols, pack_size), pack_threads);
  return {extent(std::min<int64_t>(blocks, 32 * queue.gpu().multiprocessors)), extent(pack_threads)};
}

// Calls body(row, first column, elements) for this thread's packs. Neighbouring threads get neighbouring packs.
template <class Body>
NMT_DEVICE void for_packs(int64_t rows, int64_t cols, const Body& body) {
  const int64_t packs = (cols + pack_size - 1) / pack_size, step = int64_t{gridDim.x} * blockDim.x;
#pragma unroll 1
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < rows * packs; i += step) {
    const int64_t row = rows == 1 ? 0 : i / packs, col = (i - row * packs) * pack_size;
    body(row, col, cols - col < pack_size ? static_cast<int>(cols - col) : pack_size);
  }
}

}  // namespace nmt::device::cuda
