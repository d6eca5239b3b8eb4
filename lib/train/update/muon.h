// The heart of Muon (Jordan et al. 2024): making a matrix nearly orthogonal.
#pragma once

#include "device/device.h"

namespace nmt::train {

// Room for orthogonalise() on matrices of up to this many elements, and this shorter side.
struct MuonRoom {
  MuonRoom(device::Device& device, DType type, int64_t elements, int64_t side);
  device::DeviceBuffer matrices, wide_square, narrow_square, squares;
};

// Returns `x`, which is in row 0 of room.matrices, with its singular vectors kept and its singular values near 1.
// Those under a fiftieth of the largest stay smaller.
Tensor orthogonalise(device::OpQueue& queue, const MuonRoom& room, Tensor x);

}  // namespace nmt::train
