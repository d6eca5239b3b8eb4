// The search of one batch, step by step: what beam search, sampling and the scoring of pairs share.
// Limits and stopping are per sentence, so no result depends on its batch.
#pragma once

#include <bit>

#include "base/error.h"
#include "search/job.h"
#include "search/predictor.h"

namespace nmt::search {

// The ids that a search may choose.
struct Alphabet {
  int32_t first = 0;  // the lowest, beside the end of sentence
  // By id. A hypothesis ends only after it has an id that is not blank, or else at the limit of length.
  std::vector<bool> is_blank;
};

// The results of a step, on their way from the device to the host.
class Readback {
 public:
  explicit Readback(device::Device& device) : device_(device) {}

  // Queues the copy of a dense tensor. It can be read after wait().
  void queue(const Tensor& results);
  void wait() { device_.finish(ticket_); }
  // Fails if the model has given NaN.
  float number(int64_t index) const;
  int32_t id(int64_t index) const { return std::bit_cast<int32_t>(values_[index]); }

  static constexpr Code not_a_number{"not-a-number"};

 private:
  device::Device& device_;
  std::vector<float> values_;
  device::Ticket ticket_ = 0;
};

// Steps are only queued, so two searches that take turns keep a GPU busy while the host reads their results.
class Search {
 public:
  // The jobs have one shape.
  Search(device::Device& device, Predictor& predictor, const Alphabet& alphabet, std::vector<Job> jobs)
      : device_(device), predictor_(predictor), alphabet_(alphabet), jobs_(std::move(jobs)), results_(device) {}
  virtual ~Search() = default;

  // Queues the first step. False if the batch would take too much memory.
  virtual bool start() = 0;
  void wait() { results_.wait(); }
  // After wait(), reads the results of the last step. If the batch is not finished, queues the next, and returns true.
  virtual bool step() = 0;
  virtual Hypotheses take_result(size_t sentence) = 0;

 protected:
  std::vector<model::Example> examples() const;
  // Encodes the sources. A step takes `row_words` from the arena for each row.
  bool start_decoding(int64_t row_words);
  // In steps, the last of which gives the end of sentence.
  int32_t length_limit(const Job& job) const;

  device::Device& device_;
  Predictor& predictor_;
  const Alphabet& alphabet_;
  const std::vector<Job> jobs_;
  Readback results_;
};

}  // namespace nmt::search
