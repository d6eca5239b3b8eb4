// Scores given translations, a whole batch in one teacher-forced pass.
#pragma once

#include "search/search.h"

namespace nmt::search {

// Gives each example's target with its score. A target is shorter than the members' longest_output().
class PairScorer : public Search {
 public:
  using Search::Search;

  void join(std::span<const Job* const> jobs) override { jobs_.assign(jobs.begin(), jobs.end()); }
  void queue_step() override;
  std::vector<Hypotheses> read_step() override;
  void keep(const std::vector<bool>& /*stays*/) override { jobs_.clear(); }

 private:
  float log_prob_of(int64_t token) const;

  std::vector<const Job*> jobs_;
  int64_t tokens_ = 0;  // of their targets, with the ends
};

}  // namespace nmt::search
