// The heart of Muon (Jordan et al. 2024): making a matrix nearly orthogonal.
#pragma once

#include "device/device.h"

namespace nmt::train {

// Room for orthogonalise() on up to `count` matrices, with these many elements in all, and in the squares of their
// shorter sides.
struct MuonRoom {
  MuonRoom(device::Device& device, DType type, int64_t elements, int64_t square_elements, int64_t count);
  device::DeviceBuffer matrices, wide_squares, narrow_squares, norms;
};

// `x` is `count` matrices of one shape, one below the other, in row 0 of room.matrices. Returns them with their
// singular vectors kept and their singular values near 1. Those under a fiftieth of the largest stay smaller.
Tensor orthogonalise(device::OpQueue& queue, const MuonRoom& room, Tensor x, int32_t count);

}  // namespace nmt::train
