// What one model, or an ensemble, expects next, for one batch of sentences.
// It only queues work on the device. Nothing here waits for it.
#pragma once

#include "search/ensemble.h"
#include "search/job.h"

namespace nmt::search {

// A row for each hypothesis: one model's logits, or else probabilities.
struct Prediction {
  Tensor values;
  bool probabilities;
};

// An ensemble's probability is the mean of its members'.
class Predictor {
 public:
  // `device` is the ensemble's, or on a CPU one of its lanes.
  Predictor(const Ensemble& ensemble, device::Device& device);
  // On a CPU, each step may go to another of those.
  void use(device::Device& device) { device_ = &device; }

  device::Device& device() const { return *device_; }
  device::Arena& arena() { return arena_; }
  const Alphabet& alphabet() const { return ensemble_.alphabet; }
  int64_t members() const { return std::ssize(models_); }
  int32_t vocabulary() const { return models_.front()->config().vocabulary; }
  // The least among the members.
  int32_t longest_output() const;

  // Forgets all sentences. The next ones have the shape of this job.
  void restart(const Job& like);
  // Encodes the sources. Returns the row of the first, for Frontier::parents; those of the others follow it.
  int32_t add(std::span<const Job* const> jobs);

  // The results of these two lie in the arena, in a scope that the caller has opened.
  Prediction predict(const model::Frontier& frontier, bool needs_probabilities);
  // The negative log-likelihood of every target token and end of sentence, a row for each member. It takes one pass, as
  // in training.
  Tensor score(std::span<const Job* const> jobs);

 private:
  // One member's reading of the sources, or of their rivals.
  struct Voice {
    size_t member;
    bool reads_rivals;
    float weight;
    std::unique_ptr<model::Decoding> decoding;
  };

  model::Pass pass_of(size_t member);
  model::Frontier filled_up(model::Frontier frontier) const;
  model::PackedBatch pack(size_t member, std::span<const Job* const> jobs, bool rivals);

  const Ensemble& ensemble_;
  device::Device* device_;
  device::Arena arena_{*ensemble_.device};
  std::vector<std::unique_ptr<model::Model>> models_;
  std::vector<Voice> voices_;
  int32_t rows_ = 0;  // that the decoders have
};

}  // namespace nmt::search
