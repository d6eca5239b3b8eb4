// What beam search, sampling and the scoring of pairs share: options, batches and limits.
// Limits and stopping are per sentence, so no result depends on its batch.
#pragma once

#include "decode/predictor.h"
#include "tokenizer/lexicon.h"

namespace nmt::decode {

enum class Method : uint8_t { beam, sample, score };

struct SearchOptions {
  Method method = Method::beam;
  int beam = 4;
  // A hypothesis of n tokens, with its end, scores its log-probability over n^penalty, or over ((5 + n) / 6)^penalty.
  bool gnmt_norm = false;
  double length_penalty = 1;
  int top_k = 0;  // sample among this many tokens; 0: among all
  double temperature = 1;
  int64_t batch_tokens = 0;   // source tokens a batch; 0: what suits the device
  double memory_share = 0.5;  // of the device's free memory, that a batch may take
};

struct Hypothesis {
  std::vector<int32_t> ids;  // no control id
  double score = 0;
};

using Sentence = std::vector<int32_t>;
using Hypotheses = std::vector<Hypothesis>;
using ExampleIndices = std::vector<size_t>;

// What takes about the memory of a training pass.
int64_t usual_batch_tokens(const device::DeviceTraits& traits, const SearchOptions& options);

// Puts sentences of like length together, as they end at like times, which keeps the steps wide. The longest come
// first.
std::vector<ExampleIndices> plan_batches(std::span<const model::Example> examples, int64_t batch_tokens);

// No source is longer than a member's max_length.
class Search {
 public:
  Search(device::Device& device, std::vector<Member> members, const tokenizer::Lexicon& lexicon,
         const SearchOptions& options);
  virtual ~Search() = default;

  int64_t batch_tokens() const { return options_.batch_tokens; }
  // The hypotheses of each example.
  std::vector<Hypotheses> run(std::span<const model::Example> examples);
  // Sets results[i] for each i of the batch.
  void run_batch(std::span<const model::Example> examples, std::span<const size_t> batch,
                 std::span<Hypotheses> results);

 protected:
  // In steps, the last of which gives the end of sentence.
  virtual int32_t length_limit(const model::Example& example) const;
  // Takes the predictor, which has been started on the batch, through its steps.
  virtual std::vector<Hypotheses> decode(std::span<const model::Example> batch) = 0;

  static model::Frontier first_frontier(size_t sentences);
  // `tokens` counts the end of sentence.
  double normalised(double log_prob, size_t tokens) const;
  // A hypothesis ends only after it has a token that shows something, or else at the limit of length.
  bool shows(int32_t id) const { return is_blank_[id] == 0; }

  Predictor predictor_;
  SearchOptions options_;
  int64_t rows_each_;
  int64_t choices_;  // tokens to rank after each hypothesis, the end of sentence among them

 private:
  std::vector<uint8_t> is_blank_;
};

}  // namespace nmt::decode
