// Sums and other reductions over a warp, a block and a grid. Each has a fixed order, so results repeat exactly.
#pragma once

#include "device/cuda/pack.cuh"
#include "device/cuda/queue.h"

namespace nmt::device::cuda {

// All of a block's shared memory. The reductions use its start, and leave it free again when they return.
extern __shared__ __align__(128) unsigned char shared_memory[];

constexpr int warp_size = 32;
constexpr unsigned all_lanes = 0xFFFFFFFF;

struct Plus {
  NMT_DEVICE float operator()(float a, float b) const { return a + b; }
  NMT_DEVICE float2 operator()(float2 a, float2 b) const { return {a.x + b.x, a.y + b.y}; }
};

struct Larger {
  NMT_DEVICE float operator()(float a, float b) const { return fmaxf(a, b); }
};

// The value of the lane whose number differs from this one's by the bits `distance`.
template <class Value>
NMT_DEVICE Value from_lane(const Value& value, int distance) {
  struct Words {
    uint32_t each[sizeof(Value) / sizeof(uint32_t)];
  };
  auto words = same_bits<Words>(value);
  for (uint32_t& word : words.each) word = __shfl_xor_sync(all_lanes, word, distance);
  return same_bits<Value>(words);
}

// Combines each group of `lanes` neighbouring lanes, a power of two, and gives the result to all of them.
template <class Value, class Combine>
NMT_DEVICE Value reduce_lanes(Value value, int lanes, const Combine& combine) {
  for (int distance = lanes / 2; distance > 0; distance /= 2) value = combine(value, from_lane(value, distance));
  return value;
}

constexpr int reduce_x_bytes = 512;

// Combines the threads that share threadIdx.y, a whole number of warps, and gives the result to all of them.
template <class Value, class Combine>
NMT_DEVICE Value reduce_x(Value value, const Combine& combine) {
  static_assert(sizeof(Value) * warp_size <= reduce_x_bytes);
  value = reduce_lanes(value, warp_size, combine);
  const unsigned warps = blockDim.x / warp_size;
  if (warps == 1) return value;
  Value* const results = reinterpret_cast<Value*>(shared_memory) + threadIdx.y * warps;
  if (threadIdx.x % warp_size == 0) results[threadIdx.x / warp_size] = value;
  __syncthreads();
  value = results[0];
  for (unsigned warp = 1; warp < warps; ++warp) value = combine(value, results[warp]);
  __syncthreads();
  return value;
}

constexpr int sum_y_bytes_a_thread = sizeof(Floats);

// Adds up the threads that share threadIdx.x. Only those with threadIdx.y == 0 get the sum.
NMT_DEVICE Floats sum_y(Floats values) {
  float* const column = reinterpret_cast<float*>(shared_memory) + threadIdx.x * pack_size;
  store_whole(column + threadIdx.y * blockDim.x * pack_size, narrow<float>(values));
  __syncthreads();
  for (unsigned y = 1; threadIdx.y == 0 && y < blockDim.y; ++y) {
    values += widen(load_whole(column + y * blockDim.x * pack_size));
  }
  __syncthreads();
  return values;
}

// Adds up `sums`, as thread 0 of each block has it, in block order. True in the one thread that gets the result.
// Blocks are one-dimensional, with the shared memory of reduce_x().
NMT_DEVICE bool sum_blocks(Queue::Tally* tally, float2& sums) {
  float is_last = 0;
  if (threadIdx.x == 0) {
    tally->sums[blockIdx.x][0] = sums.x, tally->sums[blockIdx.x][1] = sums.y;
    __threadfence();
    is_last = atomicInc(&tally->count, gridDim.x - 1) == gridDim.x - 1 ? 1 : 0;  // which also resets the count
  }
  if (reduce_x(is_last, Plus{}) == 0) return false;
  __threadfence();
  sums = {0, 0};
  for (unsigned block = threadIdx.x; block < gridDim.x; block += blockDim.x) {
    const volatile float* theirs = tally->sums[block];
    sums.x += theirs[0], sums.y += theirs[1];
  }
  sums = reduce_x(sums, Plus{});
  return threadIdx.x == 0;
}

}  // namespace nmt::device::cuda
