// Applies a gradient to a run of the flat buffers: with AdamW, or with Muon (Jordan et al. 2024) for the matrices
// inside the model and AdamW for the embedding and the vectors.
#pragma once

#include <map>

#include "device/device.h"
#include "model/parameters.h"
#include "train/plan/weight_sizes.h"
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
            const Tensor& state, const RateFactors& factors);

  void step(const OptimizerSlice& slice, float rate);

 private:
  // Parameters of one kind get one rate from Adam.
  struct Kind {
    model::Role role;
    float rate_factor;
    auto operator<=>(const Kind&) const = default;  // NOLINT(modernize-use-nullptr): it mistakes the comparison with 0
  };
  // Neighbouring parameters.
  struct AdamRun {
    int64_t begin, end;
    Kind kind;
  };

  // Parameters that go through each op together. Matrices among them have one shape.
  struct Batch {
    model::Param first;
    int64_t end;  // of the last
    int32_t count;
    device::Runs runs;  // counted from the first; absent for one alone
    device::Memory list;

    OptimizerSlice within(const OptimizerSlice& slice) const { return slice.part(first.offset, end - first.offset); }
  };
  // All that lies in one slice.
  struct Batches {
    std::map<Kind, std::vector<Batch>> for_adam;
    std::vector<Batch> for_muon;
  };

  // Adam's rate and weight decay.
  struct Pace {
    float rate, decay;
  };

  bool treats_all_alike() const {
    return settings_.optimizer != OptimizerKind::muon && settings_.adapter_rank == 0 && settings_.lr_by_size == 0;
  }
  Pace pace_of(const Kind& kind, float rate) const;
  const Batches& batches_of(const OptimizerSlice& slice);
  void add_batches(std::vector<Batch>& batches, std::span<const model::Param> params) const;
  void adam(const OptimizerSlice& slice, float rate, float decay, const device::Runs& runs = {}) const;
  void muon(device::OpQueue& queue, const MuonRoom& room, const OptimizerSlice& slice, const Batch& batch,
            float rate) const;

  const Settings& settings_;
  device::Device& device_;
  // Unless it treats all alike, in order:
  std::vector<model::Param> matrices_;
  std::vector<AdamRun> adam_runs_;
  std::vector<MuonRoom> rooms_;                             // one for each lane
  std::map<std::pair<int64_t, int64_t>, Batches> batches_;  // by the slice's offset and end
  Tensor state_;
};

}  // namespace nmt::train
