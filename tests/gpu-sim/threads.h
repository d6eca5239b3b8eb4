// What a simulated thread can ask of the others. `site` is a line number, which all that meet must share.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;

namespace nmt::sim {

constexpr int warp_size = 32;

int lane();
void meet_block(int site);

// What a lane brings to a meeting of its warp.
union Offer {
  uint64_t word;
  float values[16];
};

// Waits for the whole warp, and returns all 32 offers. They last until the lane's next meeting.
const Offer* meet_warp(unsigned mask, int site, const Offer& offer);

// Where element `index` of this lane's fragment lies in a 16 x 16 matrix, as 16 row + column.
// `use` is 0 to 2: A, B or the accumulator. The order depends on the seed, as CUDA leaves it unspecified.
int fragment_place(int use, int index);
// Checks the address and stride of a fragment's load or store, and that the warp agrees on them.
void check_fragment_access(const void* address, unsigned stride_bytes, int site);
// sums += a b, with `operands` this lane's 8 elements of a, and then of b.
void multiply_fragments(float* sums, const Offer& operands, int least_capability, int site);

}  // namespace nmt::sim
