// The searches that follow one hypothesis for each sentence: sampling it, or scoring a given one.
#pragma once

#include "base/random.h"
#include "decode/search.h"

namespace nmt::decode {

// An index, with a chance in proportion to its weight. Some weight is above 0.
// It narrows the range in rounds: one draw along all the sums would change whenever any weight rounded differently.
size_t draw_index(std::span<const float> weights, Random& random);

// The random numbers follow from the example's key and the step alone. The score is the model's, with no temperature.
class Sampler : public Search {
 public:
  using Search::Search;

 private:
  struct Choice {
    int32_t id;
    double log_prob;
  };
  struct Turn {
    Random random;
    bool may_end, must_end;
  };

  std::vector<Hypotheses> decode(std::span<const model::Example> batch) override;
  Choice choose_among_best(const Ranking& ranking, int64_t row, Turn turn);
  Choice choose_among_all(std::span<const float> probabilities, Turn turn);

  std::vector<float> weights_;
};

// Gives each example's target with its score. A target is shorter than the members' longest_output().
class PairScorer : public Search {
 public:
  using Search::Search;

 private:
  int32_t length_limit(const model::Example& example) const override;
  std::vector<Hypotheses> decode(std::span<const model::Example> batch) override;
};

}  // namespace nmt::decode
