// What one model, or an ensemble over one vocabulary, expects next, step by step for one batch of sentences.
#pragma once

#include <optional>

#include "model/model.h"

namespace nmt::decode {

// `weights` is the flat buffer. It is read anew for each batch.
struct Member {
  model::Model* model;
  Tensor weights;
};

// For each row, the end of sentence and then the best other tokens, best first. None is another control token.
struct Ranking {
  int64_t choices = 0;  // of each row
  std::vector<float> log_probs;
  std::vector<int32_t> ids;
};

// The most that the steps of a batch will ask for.
struct Demand {
  int64_t rows_each;   // of a sentence in one step
  int64_t total_rows;  // of all sentences and steps
  int64_t choices;     // of a Ranking
};

// An ensemble's probability is the mean of its members'.
class Predictor {
 public:
  Predictor(device::Device& device, std::vector<Member> members, int32_t first_id);

  int32_t vocabulary() const { return members_.front().model->config().vocabulary; }
  // The lowest that is ranked beside the end of sentence.
  int32_t first_id() const { return first_id_; }
  // The least among the members.
  int32_t longest_output() const;

  // Encodes the sources, in place of the last batch. Does nothing and returns false if the batch has several sentences,
  // and would take more than `memory_share` of the device's free memory.
  bool start(std::span<const model::Example> batch, const Demand& demand, double memory_share);

  // Each of these is one step. Its result is good until the next.
  const Ranking& rank(const model::Frontier& frontier, int64_t choices);
  std::span<float> probabilities(const model::Frontier& frontier);  // [rows, vocabulary], but not of <pad>
  std::span<const float> log_probs_of(const model::Frontier& frontier,
                                      std::span<const int32_t> ids);  // one for each row

 private:
  model::Pass pass_of(size_t member) {
    return {.device = device_, .arena = *arena_, .weights = members_[member].weights, .weights_stamp = stamp_};
  }
  int64_t memory_for(std::span<const model::Example> batch, const Demand& demand);
  void download_share(size_t member, const model::Frontier& frontier, std::vector<float>& shares);
  void rank_on_host(std::span<const float> probabilities);

  device::Device& device_;
  uint64_t stamp_ = 0;  // the weights may change between batches
  std::vector<Member> members_;
  int32_t first_id_;
  model::BatchPacker packer_;
  std::optional<device::Arena> arena_;
  std::optional<device::Arena::Scope> batch_scope_;
  std::vector<std::unique_ptr<model::Decoding>> decodings_;
  Ranking ranking_;
  std::vector<float> downloaded_, results_;
};

}  // namespace nmt::decode
