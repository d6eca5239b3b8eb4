// What beam search, sampling and the scoring of pairs share: options, limits, and the way from step to step.
// Limits and stopping are per sentence, so no result depends on its batch.
#pragma once

#include <bit>

#include "search/predictor.h"
#include "search/workload.h"
#include "tokenizer/lexicon.h"

namespace nmt::search {

enum class Method : uint8_t { beam, sample, score };

struct SearchOptions {
  Method method = Method::beam;
  int beam = 4;
  // A hypothesis of n tokens, with its end, scores its log-probability over n^penalty, or over ((5 + n) / 6)^penalty.
  bool gnmt_norm = false;
  double length_penalty = 1;
  int top_k = 0;  // sample among this many tokens; 0: among all
  double temperature = 1;
  bool stop_loops = false;
  double length_ratio = 3;    // a translation has at most this many tokens for each of its source, and 12 more
  bool prunes = false;        // beam search follows only hypotheses that are likely to give its best result
  int64_t batch_tokens = 0;   // source tokens a batch; 0: what suits the device
  double memory_share = 0.5;  // of the device's free memory, that a batch may take
};

// On a CPU, what takes about the memory of a training pass. A GPU is offered more, and halves what does not fit.
int64_t usual_batch_tokens(const device::DeviceTraits& traits, const SearchOptions& options);

// No source is longer than a member's max_length.
class Search {
 public:
  Search(device::Device& device, std::vector<Member> members, const tokenizer::Lexicon& lexicon,
         const SearchOptions& options);
  virtual ~Search() = default;

  BatchLimits limits() const;
  // The hypotheses of each example. Only beam search heeds constraints.
  std::vector<Hypotheses> run(std::span<const model::Example> examples, ConstraintList constraints = {});

  // Waits for the step that the last call queued, and queues the next, of this batch or of a new one. It is false once
  // the work has no more for it. Two searches that take turns at this keep a GPU busy while the host reads their steps.
  bool advance(Workload& work);

 protected:
  // Queues the first step for `batch_`. False if that would take too much memory.
  virtual bool start() = 0;
  // Reads the results of the last step. If the batch is not finished, queues the next, and returns true.
  virtual bool step() = 0;
  virtual Hypotheses take_result(size_t sentence) = 0;

  // Starts the predictor and the frontier. A step takes `row_words` from the arena for each row.
  bool start_decoding(int64_t row_words);
  // Queues the copy of a step's results, all in one dense tensor. They can be read in the next step().
  void bring_back(const Tensor& results);
  // Fails if the model has given NaN.
  float number_at(int64_t index) const;
  int32_t id_at(int64_t index) const { return std::bit_cast<int32_t>(results_[index]); }

  // The most that a sentence has in one step. Constraints bring spare rows to a beam.
  int64_t rows_of(size_t sentence) const {
    return rows_each() + (constraints_[sentence] != nullptr ? (rows_each() + 1) / 2 : 0);
  }
  // In steps, the last of which gives the end of sentence.
  int32_t length_limit(const model::Example& example) const;
  // `tokens` counts the end of sentence.
  double normalised(double log_prob, size_t tokens) const;
  // A hypothesis ends only after it has a token that shows something, or else at the limit of length.
  bool shows(int32_t id) const { return is_blank_[id] == 0; }
  // Whether a hypothesis of this sentence and length should be checked for a loop. One that goes on is soon caught.
  bool checks_loops(int32_t sentence, int32_t length) const { return length % 2 == 0 && stops_loops_[sentence]; }

  device::Device& device_;
  Predictor predictor_;
  SearchOptions options_;
  int32_t first_id_;  // the lowest that may be chosen, beside the end of sentence
  std::vector<model::Example> batch_;
  std::vector<const Constraints*> constraints_;  // of `batch_`; null for none
  model::Frontier frontier_;                     // of the last step that was queued

 private:
  int64_t rows_each() const { return options_.method == Method::beam ? options_.beam : 1; }

  std::vector<uint8_t> is_blank_;
  std::vector<bool> stops_loops_;                // for each of `batch_`
  std::span<const size_t> indices_;              // of `batch_` in its workload
  std::vector<std::span<const size_t>> halves_;  // of a batch that did not fit, still to do
  std::vector<float> results_;
  device::Ticket ticket_ = 0;
};

}  // namespace nmt::search
