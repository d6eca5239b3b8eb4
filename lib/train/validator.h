// Measures the current weights on held-out pairs, with the work shared among the ranks.
#pragma once

#include "comm/cluster.h"
#include "decode/beam_search.h"
#include "train/replica.h"

namespace nmt::train {

struct ValidationSet {
  std::string name;
  corpus::Batch batch;  // all of it
};

// Leaves out pairs over `max_length`.
ValidationSet load_validation_set(const corpus::ShardFolder& folder, int64_t max_length);

// The first pairs that a run trains on. Measured as a validation set is, they show what the model has memorised.
corpus::Batch load_training_sample(const std::vector<corpus::WeightedFolder>& data,
                                   corpus::BatchStream::Options options, const ValidationSet& like);

struct Losses {
  double loss = 0, nll = 0;  // nats a target token
};

// Every rank makes each call, and gets the same answer.
class Validator {
 public:
  Validator(comm::Cluster& cluster, Replica& replica, tokenizer::Lexicon lexicon, float smoothing);

  Losses losses(std::span<const corpus::PairView> pairs);
  // Of real beam search, as nmt-translate and nmt-score would give it by default.
  double bleu(std::span<const corpus::PairView> pairs);

 private:
  std::span<const corpus::PairView> own_share(std::span<const corpus::PairView> pairs) const;

  comm::Cluster& cluster_;
  Replica& replica_;
  tokenizer::Lexicon lexicon_;
  float smoothing_;
  device::DeviceBuffer totals_;
  std::optional<decode::BeamSearch> search_;
};

}  // namespace nmt::train
