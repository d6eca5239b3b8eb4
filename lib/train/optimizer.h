// Applies a gradient to a run of the flat buffers: with AdamW, or with Muon (Jordan et al. 2024) for the matrices
// inside the model and AdamW for the embedding and the vectors.
#pragma once

#include "device/device.h"
#include "model/parameters.h"
#include "train/settings.h"

namespace nmt::train {

// Matching runs of the flat buffers, each one row. They hold whole matrices, but for the embedding.
struct OptimizerSlice {
  int64_t offset;  // in the layout
  Tensor weights, master, m, v, gradient;

  OptimizerSlice part(int64_t from, int64_t size) const;
};

// Room for orthogonalise() on matrices of up to this many elements, and this shorter side.
struct MuonRoom {
  MuonRoom(device::Device& device, DType type, int64_t elements, int64_t side);
  device::DeviceBuffer matrices, wide_square, narrow_square, squares;
};

// Returns `x`, which is in row 0 of room.matrices, with its singular vectors kept and its singular values near 1.
// Those under a fiftieth of the largest stay smaller.
Tensor orthogonalise(device::OpQueue& queue, const MuonRoom& room, Tensor x);

// Bytes of device memory that an Optimizer takes.
int64_t optimizer_room_bytes(const Settings& settings, const device::DeviceTraits& traits,
                             const model::ParameterLayout& layout);

class Optimizer {
 public:
  // `state` is the StepState.
  Optimizer(const Settings& settings, device::Device& device, const model::ParameterLayout& layout, DType precision,
            const Tensor& state);

  void step(const OptimizerSlice& slice, float rate);

 private:
  void adam(device::OpQueue& queue, const OptimizerSlice& slice, float rate, float decay) const;
  void muon(device::OpQueue& queue, const MuonRoom& room, const OptimizerSlice& slice, const model::Param& shape,
            float rate) const;

  const Settings& settings_;
  device::Device& device_;
  int64_t embedding_end_;
  std::vector<model::Param> matrices_;  // those for Muon, in order
  std::vector<MuonRoom> rooms_;         // one for each lane
  Tensor state_;
};

}  // namespace nmt::train
