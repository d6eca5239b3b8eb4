// Sentences that are sorted into batches, for one search or several to take in turn.
#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "model/packed_batch.h"
#include "search/constraints.h"

namespace nmt::search {

// By the model's choice, at the limit of length, or after the search has stopped a loop.
enum class Ending : uint8_t { natural, limit, loop };

struct Hypothesis {
  std::vector<int32_t> ids;  // no control id
  double score = 0;
  std::vector<float> log_probs;  // of each id
  Ending ending = Ending::natural;
};

using Sentence = std::vector<int32_t>;
using Hypotheses = std::vector<Hypothesis>;
// One for each example, which is null if it has none; or an empty list.
using ConstraintList = std::span<const Constraints* const>;

// A batch ends once it has reached either.
struct BatchLimits {
  int64_t tokens, sentences;
};

class Workload {
 public:
  // Puts sentences of like length together, as they end at like times, which keeps the steps wide.
  Workload(std::span<const model::Example> all, const BatchLimits& limits, ConstraintList constraint_list = {});

  // The indices of the next batch, longest first; none once all are taken. Any thread may call it.
  std::span<const size_t> take();

  const Constraints* constraints_of(size_t example) const {
    return constraints.empty() ? nullptr : constraints[example];
  }

  std::span<const model::Example> examples;
  ConstraintList constraints;
  std::vector<Hypotheses> results;  // for each example

 private:
  std::vector<std::vector<size_t>> batches_;
  std::atomic<size_t> taken_ = 0;
};

}  // namespace nmt::search
