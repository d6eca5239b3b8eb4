// Applies a gradient to a run of the flat buffers: with AdamW, or with Muon (Jordan et al. 2024) for the matrices
// inside the model and AdamW for the embedding and the vectors.
#pragma once

#include "device/device.h"
#include "model/parameters.h"
#include "train/settings/settings.h"
#include "train/update/muon.h"

namespace nmt::train {

// Matching runs of the flat buffers, each one row. They hold whole matrices, but for the embedding.
struct OptimizerSlice {
  int64_t offset;  // in the layout
  Tensor weights, master, m, v, gradient;

  OptimizerSlice part(int64_t from, int64_t size) const;
};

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
  // Neighbouring parameters of one role, which Adam trains beside Muon.
  struct AdamRun {
    int64_t begin, end;
    model::Role role;
  };

  void adam(const OptimizerSlice& slice, float rate, float decay) const;
  void muon(device::OpQueue& queue, const MuonRoom& room, const OptimizerSlice& slice, const model::Param& shape,
            float rate) const;

  const Settings& settings_;
  device::Device& device_;
  // With Muon, all in order:
  std::vector<model::Param> matrices_;
  std::vector<AdamRun> adam_runs_;
  std::vector<MuonRoom> rooms_;  // one for each lane
  Tensor state_;
};

}  // namespace nmt::train
