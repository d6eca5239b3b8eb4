// Scores given translations, a whole batch in one teacher-forced pass.
#pragma once

#include "search/search.h"

namespace nmt::search {

// Gives each example's target with its score. A target is shorter than the members' longest_output().
class PairScorer : public Search {
 public:
  using Search::Search;

  bool start() override;
  bool step() override { return false; }
  Hypotheses take_result(size_t sentence) override;

 private:
  float log_prob_of(int64_t token) const;

  std::vector<int64_t> starts_;  // of each sentence among the batch's target tokens, and the end of the last
};

}  // namespace nmt::search
