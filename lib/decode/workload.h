// Sentences that are sorted into batches, for one search or several to take in turn.
#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "model/packed_batch.h"

namespace nmt::decode {

struct Hypothesis {
  std::vector<int32_t> ids;  // no control id
  double score = 0;
};

using Sentence = std::vector<int32_t>;
using Hypotheses = std::vector<Hypothesis>;

// A batch ends once it has reached either.
struct BatchLimits {
  int64_t tokens, sentences;
};

class Workload {
 public:
  // Puts sentences of like length together, as they end at like times, which keeps the steps wide.
  Workload(std::span<const model::Example> all, const BatchLimits& limits);

  // The indices of the next batch, longest first; none once all are taken. Any thread may call it.
  std::span<const size_t> take();

  std::span<const model::Example> examples;
  std::vector<Hypotheses> results;  // for each example

 private:
  std::vector<std::vector<size_t>> batches_;
  std::atomic<size_t> taken_ = 0;
};

}  // namespace nmt::decode
