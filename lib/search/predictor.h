// What one model, or an ensemble over one vocabulary, expects next, for one batch of sentences at a time.
// It only queues work on the device. Nothing here waits for it.
#pragma once

#include <optional>

#include "model/model.h"

namespace nmt::search {

// Both outlive the search. The model keeps notes of its current batch, so only the weights may be shared among threads.
struct Member {
  model::Model* model;
  const model::Weights* weights;
};

// The most that the steps of a batch will ask for.
struct Demand {
  int64_t rows_each;   // of a sentence in one step
  int64_t total_rows;  // of all sentences and steps
  int64_t row_words;   // that the search itself takes from the arena, for each row of a step
};

// A row for each hypothesis: one model's logits, or else probabilities.
struct Prediction {
  Tensor values;
  bool probabilities;
};

// An ensemble's probability is the mean of its members'.
class Predictor {
 public:
  // A batch may take `memory_share` of the device's free memory.
  Predictor(device::Device& device, std::vector<Member> members, double memory_share);

  int64_t members() const { return std::ssize(members_); }
  const model::ModelConfig& config() const { return members_.front().model->config(); }
  int32_t vocabulary() const { return config().vocabulary; }
  // The least among the members.
  int32_t longest_output() const;
  // That of the current batch.
  device::Arena& arena() { return *arena_; }

  // Both of these end the last batch. They refuse a batch of several sentences that would take too much memory.
  //
  // Encodes the sources, for predict(). With a contrast, the second half of them are the unrelated ones of the first.
  bool start(std::span<const model::Example> batch, const Demand& demand, float contrast);
  // Gives the negative log-likelihood of every target token and end of sentence, a row for each member. It takes one
  // pass, as in training. The result is absent if it refuses.
  Tensor score(std::span<const model::Example> batch);

  // One step. Its memory comes from the arena, in a scope that the caller has opened.
  Prediction predict(const model::Frontier& frontier, bool needs_probabilities);

 private:
  using Decodings = std::vector<std::unique_ptr<model::Decoding>>;
  // Where work goes: to the device, or to a dry run that measures its memory.
  struct Place {
    device::Device& device;
    device::Arena& arena;
  };

  model::Pass pass_of(const Place& place, size_t member) const;
  bool make_room(size_t sentences, const std::function<void(const Place&)>& work);
  Decodings encode(const Place& place, std::span<const model::Example> batch, int64_t total_rows);
  Prediction step(const Place& place, const Decodings& decodings, const model::Frontier& frontier,
                  bool needs_probabilities) const;
  Tensor force(const Place& place, std::span<const model::Example> batch);

  device::Device& device_;
  std::vector<Member> members_;
  double memory_share_;
  std::unique_ptr<device::Arena> arena_;
  std::optional<device::Arena::Scope> batch_scope_;
  Decodings decodings_;
  float contrast_ = 0;
  int32_t sentences_ = 0, last_rows_ = 0;  // for a contrast: each without their doubles
};

}  // namespace nmt::search
