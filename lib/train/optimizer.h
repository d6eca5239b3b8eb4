// Applies a gradient to a run of the flat buffers: with AdamW, or with Muon (Jordan et al. 2024) for the matrices
// inside the model and AdamW for the embedding and the vectors.
#pragma once

#include "device/device.h"
#include "model/parameters.h"
#include "train/settings.h"

namespace nmt {

// Matching runs of the flat buffers, each one row. They hold whole matrices, but for the embedding.
struct OptimizerSlice {
  int64_t offset;  // in the layout
  Tensor weights, master, m, v, gradient;

  OptimizerSlice part(int64_t from, int64_t size) const;
};

// Room for orthogonalise() on matrices of up to this many elements, and this shorter side.
struct MuonRoom {
  MuonRoom(Device& device, DType type, int64_t elements, int64_t side);
  DeviceBuffer matrices, wide_square, narrow_square, squares;
};

// Returns `x`, which is in row 0 of room.matrices, with its singular vectors kept and its singular values near 1.
// Those under a fiftieth of the largest stay smaller.
Tensor orthogonalise(OpQueue& queue, const MuonRoom& room, Tensor x);

// Bytes of device memory that an Optimizer takes.
int64_t optimizer_room_bytes(const Settings& settings, const DeviceTraits& traits, const ParameterLayout& layout);

class Optimizer {
 public:
  // `state` is the StepState.
  Optimizer(const Settings& settings, Device& device, const ParameterLayout& layout, DType precision,
            const Tensor& state);

  void step(const OptimizerSlice& slice, float rate);

 private:
  void adam(OpQueue& queue, const OptimizerSlice& slice, float rate, float decay) const;
  void muon(OpQueue& queue, const MuonRoom& room, const OptimizerSlice& slice, const Param& shape, float rate) const;

  const Settings& settings_;
  Device& device_;
  int64_t embedding_end_;
  std::vector<Param> matrices_;  // those for Muon, in order
  std::vector<MuonRoom> rooms_;  // one for each lane
  Tensor state_;
};

}  // namespace nmt
