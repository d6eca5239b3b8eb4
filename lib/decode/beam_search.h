// Batched beam search over ids. Limits and stopping are per sentence, so no result depends on its batch.
#pragma once

#include <optional>

#include "bpe/lexicon.h"
#include "model/model.h"

namespace nmt {

struct SearchOptions {
  int beam = 4;
  // A hypothesis of n tokens, with its end, scores its log-probability over n^penalty, or over ((5 + n) / 6)^penalty.
  bool gnmt_norm = false;
  double length_penalty = 1;
  int64_t batch_tokens = 0;  // source tokens a batch; 0: what suits the device
};

struct Hypothesis {
  std::vector<int32_t> ids;  // no control id
  double score = 0;
};

using Sentence = std::vector<int32_t>;

class BeamSearch {
 public:
  // `weights` is the flat buffer. It is read anew by each search.
  BeamSearch(Device& device, Model& model, const Tensor& weights, const Lexicon& lexicon, const SearchOptions& options);

  // From 1 to `beam` hypotheses for each source, best first. No source is longer than the model's max_length.
  // A hypothesis ends only after it has a token that shows something, or else at the limit of length.
  std::vector<std::vector<Hypothesis>> search(std::span<const Sentence> sources);

 private:
  class Beam;
  struct Ranking {
    std::vector<float> log_probs;
    std::vector<int32_t> ids;
  };

  int32_t length_limit(const Example& example) const;
  int64_t total_rows(std::span<const Example> batch) const;
  int64_t memory_for(std::span<const Example> batch);
  void rank_tokens(const Pass& pass, const Tensor& logits);
  void search_batch(std::span<const Example> batch, std::vector<Beam>& beams);

  Device& device_;
  Model& model_;
  Tensor weights_;
  std::vector<uint8_t> is_blank_;
  SearchOptions options_;
  int64_t choices_;  // tokens to consider after each hypothesis, the end of sentence among them
  BatchPacker packer_;
  std::optional<Arena> arena_;
  Ranking ranking_;
};

}  // namespace nmt
