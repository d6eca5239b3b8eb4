// The weights that --freeze holds still. They have no master copy, so a save reads them again from where they came.
#pragma once

#include "checkpoint/checkpoint.h"
#include "comm/cluster.h"
#include "device/device.h"

namespace nmt::train {

// `encoder`, `embeddings`, or a shell pattern that matches a part of a parameter's name.
model::Freezer freezer_of(const std::vector<std::string>& patterns);
// Throws UsageError if a pattern matches nothing, or if nothing is left to train.
void check_frozen(const model::ModelConfig& config, const std::vector<std::string>& patterns);

class FrozenWeights {
 public:
  // From a checkpoint, which stays open and so may be pruned meanwhile; or else from the seed. Only rank 0's counts.
  FrozenWeights(std::optional<checkpoint::Checkpoint> origin, uint64_t seed)
      : origin_(std::move(origin)), seed_(seed) {}

  // On rank 0.
  void read(const model::NamedParam& param, std::vector<float>& values) const;
  // Every rank calls it, to fill in its flat working weights.
  void load(comm::Cluster& cluster, device::Device& device, const model::ParameterLayout& layout,
            const Tensor& weights) const;

 private:
  std::optional<checkpoint::Checkpoint> origin_;
  uint64_t seed_;
};

}  // namespace nmt::train
