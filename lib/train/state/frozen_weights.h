// The weights that --freeze or adapters hold still. They have no master copy, so a save reads them again from where
// they came.
#pragma once

#include "checkpoint/checkpoint.h"
#include "comm/cluster.h"
#include "model/weights.h"

namespace nmt::train {

class FrozenWeights {
 public:
  // From a checkpoint, which stays open and so may be pruned meanwhile; or else from the seed. Only rank 0's counts.
  // A run that `resumes` goes on with the checkpoint's adapters, and any other has them merged.
  FrozenWeights(std::optional<checkpoint::Checkpoint> origin, bool resumes, uint64_t seed)
      : origin_(std::move(origin)), resumes_(resumes), seed_(seed) {}

  // On rank 0.
  void read(const model::NamedParam& param, std::vector<float>& values) const;
  // Every rank calls it, to fill in its working weights.
  void load(comm::Cluster& cluster, device::Device& device, const model::ParameterLayout& layout,
            const model::Weights& weights) const;

 private:
  std::optional<checkpoint::Checkpoint> origin_;
  bool resumes_;
  uint64_t seed_;
};

}  // namespace nmt::train
