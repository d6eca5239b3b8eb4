// One sentence to search or score, how that is to be done, and what comes of it. All of it is in ids.
#pragma once

#include <cmath>
#include <functional>
#include <vector>

#include "model/packed_batch.h"
#include "search/constraints.h"
#include "search/guide.h"

namespace nmt::search {

enum class Method : uint8_t { beam, sample, score };

struct SearchOptions {
  Method method = Method::beam;
  int beam = 4;
  bool prunes = false;            // see pruning.h
  bool estimates_logits = false;  // of the unlikely tokens, where it prunes; see Gemm::only_largest
  bool stops_loops = false;
  float contrast = 0;  // takes this much of each probability under the job's rival source from that under its own
  // A hypothesis of n tokens, with its end, scores its log-probability over n^penalty, or over ((5 + n) / 6)^penalty.
  bool gnmt_norm = false;
  double length_penalty = 1;
  double length_ratio = 3;  // a translation has at most this many tokens for each of its source, and 12 more
  int top_k = 0;            // sample among this many tokens; 0: among all
  double temperature = 1;
  int64_t batch_tokens = 0;  // source tokens a batch; 0: what suits the device

  // The rows that a sentence has in a step.
  int rows() const { return method == Method::beam ? beam : 1; }
  // The last of them gives the end of sentence.
  int32_t most_steps(int64_t source_tokens) const {
    return static_cast<int32_t>(length_ratio * static_cast<double>(source_tokens)) + 12;
  }
  double score_of(double log_prob, int64_t tokens) const {
    const auto length = static_cast<double>(tokens);
    return log_prob / std::pow(gnmt_norm ? (5 + length) / 6 : length, length_penalty);
  }
  bool operator==(const SearchOptions&) const = default;
};

struct Job {
  model::Example example;  // no longer than the models allow; its key decides a sample
  SearchOptions options;
  const Constraints* constraints = nullptr;  // for beam search
  std::span<const int32_t> rival;            // a source, for the contrast
  const Guide* guide = nullptr;              // for beam search

  // Constraints need more, for their banks.
  int rows() const { return options.rows() + (constraints != nullptr ? 4 : 0); }
  int64_t tokens() const {
    return std::max(std::ssize(example.source), std::ssize(example.target)) + std::ssize(rival) + 1;
  }

  // Whether only likely tokens are scored. Pruning would drop the others.
  bool skips_unlikely() const {
    return options.method == Method::beam && options.prunes && options.estimates_logits && options.contrast == 0 &&
           constraints == nullptr && options.beam <= device::Gemm::largest_columns - 4;
  }

  // Jobs may share a batch if they agree in this. The other options are each sentence's own.
  using Shape = std::tuple<Method, int, int, double, int64_t, float, bool>;
  Shape shape() const {
    return {options.method,       options.rows(),   options.top_k,   options.temperature,
            options.batch_tokens, options.contrast, skips_unlikely()};
  }
};

// Hears what share of a call is done, from 0 to 1, in the caller's thread. It must be quick, and must not throw.
using Progress = std::function<void(double)>;

using Ids = std::vector<int32_t>;

// By the model's choice, at the limit of length, or after the search has stopped a loop.
enum class Ending : uint8_t { natural, limit, loop };

struct Hypothesis {
  Ids ids;  // no control id
  double score = 0;
  std::vector<float> log_probs;  // of each id, without what a guide has added
  Ending ending = Ending::natural;
  double log_prob = 0;  // of the ids and their end; not of a sample
};

// Best first, and never empty.
using Hypotheses = std::vector<Hypothesis>;

}  // namespace nmt::search
