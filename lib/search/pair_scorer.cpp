#include "search/pair_scorer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nmt::search {

bool PairScorer::start() {
  const Tensor nll = predictor_.score(examples());
  if (!nll) return false;
  results_.queue(nll);
  starts_.assign(1, 0);
  for (const Job& job : jobs_) starts_.push_back(starts_.back() + std::ssize(job.example.target) + 1);
  return true;
}

// The log of the mean of the members' probabilities.
float PairScorer::log_prob_of(int64_t token) const {
  const int64_t members = predictor_.members();
  float sum = -results_.number(token);
  for (int64_t member = 1; member < members; ++member) {
    const float own = -results_.number(member * starts_.back() + token);
    if (own > -INFINITY) sum = std::max(sum, own) + std::log1p(std::exp(-std::abs(sum - own)));
  }
  return members == 1 ? sum : sum - std::log(static_cast<float>(members));
}

Hypotheses PairScorer::take_result(size_t sentence) {
  std::vector<float> log_probs;
  for (int64_t token = starts_[sentence]; token < starts_[sentence + 1]; ++token)
    log_probs.push_back(log_prob_of(token));
  const double sum = std::accumulate(log_probs.begin(), log_probs.end(), 0.0);
  log_probs.pop_back();
  const std::span<const int32_t> target = jobs_[sentence].example.target;
  return {{{target.begin(), target.end()},
           jobs_[sentence].options.score_of(sum, std::ssize(target) + 1),
           std::move(log_probs),
           Ending::natural,
           sum}};
}

}  // namespace nmt::search
