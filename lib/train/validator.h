// Measures the current weights on held-out pairs, with the work shared among the ranks.
#pragma once

#include "decode/beam_search.h"
#include "train/monitor/monitor.h"

namespace nmt::train {

// Every rank makes each call, and gets the same answer. Each throws Diverged if the weights are ruined.
class Validator {
 public:
  Validator(comm::Cluster& cluster, const RunSetup& setup, Replica& replica, Monitor& monitor);

  // Measures and logs every set. The first gives the result.
  Assessment validate();
  // Tries a few pairs of this batch, as no loss has yet shown what the last update did to the weights.
  Assessment spot_check(const corpus::Batch& batch);

 private:
  std::span<const corpus::PairView> own_share(std::span<const corpus::PairView> pairs) const;
  Losses losses(std::span<const corpus::PairView> pairs);
  Assessment assess(const Losses& losses) const;
  // Of real beam search, as nmt-translate and nmt-score would give it by default.
  double bleu(std::span<const corpus::PairView> pairs);

  comm::Cluster& cluster_;
  const RunSetup& setup_;
  Replica& replica_;
  Monitor& monitor_;
  // The first pairs that the run trains on. Measured as a validation set is, they show what the model has memorised.
  corpus::Batch training_sample_;
  device::DeviceBuffer totals_;
  std::optional<decode::BeamSearch> search_;
};

}  // namespace nmt::train
