#include "search/pair_scorer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nmt::search {

void PairScorer::queue_step() {
  const device::Arena::Scope scope(predictor_.arena());
  const Tensor nll = predictor_.score(jobs_);
  results_.queue(predictor_.device(), nll);
  tokens_ = nll.cols;
}

// The log of the mean of the members' probabilities.
float PairScorer::log_prob_of(int64_t token) const {
  const int64_t members = predictor_.members();
  float sum = -results_.number(token);
  for (int64_t member = 1; member < members; ++member) {
    const float own = -results_.number(member * tokens_ + token);
    if (own > -INFINITY) sum = std::max(sum, own) + std::log1p(std::exp(-std::abs(sum - own)));
  }
  return members == 1 ? sum : sum - std::log(static_cast<float>(members));
}

std::vector<Hypotheses> PairScorer::read_step() {
  std::vector<Hypotheses> results;
  for (int64_t token = 0; const Job* const job : jobs_) {
    const std::span<const int32_t> target = job->example.target;
    std::vector<float> log_probs(target.size() + 1);
    for (float& log_prob : log_probs) log_prob = log_prob_of(token++);
    const double sum = std::accumulate(log_probs.begin(), log_probs.end(), 0.0);
    log_probs.pop_back();
    results.push_back({{{target.begin(), target.end()},
                        job->options.score_of(sum, std::ssize(target) + 1),
                        std::move(log_probs),
                        Ending::natural,
                        sum}});
  }
  return results;
}

}  // namespace nmt::search
