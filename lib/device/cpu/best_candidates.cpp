#include "device/cpu/best_candidates.h"

#include <algorithm>
#include <cfloat>
#include <tuple>

namespace nmt::device::cpu {

bool BestCandidates::Entry::operator<(const Entry& other) const {
  return std::tuple(other.total, row, other.value, id) < std::tuple(total, other.row, value, other.id);
}

void BestCandidates::begin_row(int32_t row, float log_sum, float bound) {
  if (first_row_ < 0) first_row_ = row;
  if (row == first_row_ + 1 && entries_.size() >= k_) keep_best();
  row_ = row;
  score_ = op_.scores ? op_.scores.row<double>(0)[row] : 0;
  log_sum_ = log_sum;
  floor_ = bound;
  raise_floor();
}

float BestCandidates::log_prob_of(float value) const {
  return op_.probabilities ? std::log(std::max(value, FLT_MIN)) : value - log_sum_;
}

void BestCandidates::offer(int32_t id, float value) {
  const float log_prob = log_prob_of(value);
  if (!(score_ + log_prob >= last_total_)) return;  // which also keeps NaN out
  entries_.push_back({score_ + log_prob, row_, id, value, log_prob});
  if (entries_.size() < 2 * k_) return;
  keep_best();
  raise_floor();
}

void BestCandidates::keep_best() {
  const auto last = entries_.begin() + static_cast<int64_t>(k_) - 1;
  std::nth_element(entries_.begin(), last, entries_.end());
  last_total_ = last->total;
  entries_.resize(k_);
}

// With a margin for the rounding of log_prob_of().
void BestCandidates::raise_floor() {
  const double needed = last_total_ - score_, least = needed - 1e-5 * (1 + std::abs(needed) + std::abs(log_sum_));
  if (op_.probabilities && !(least > std::log(FLT_MIN))) return;
  floor_ = std::max(floor_, static_cast<float>(op_.probabilities ? std::exp(least) : least + log_sum_));
}

void BestCandidates::hand_in(int64_t group) {
  std::sort(entries_.begin(), entries_.end());
  entries_.resize(k_, {0, first_row_, -1, NAN, NAN});
  for (size_t place = 0; place < k_; ++place) {
    op_.log_probs.row<float>(group)[place] = entries_[place].log_prob;
    op_.ids.row<int32_t>(group)[place] = entries_[place].id;
    if (op_.parents) op_.parents.row<int32_t>(group)[place] = entries_[place].row;
  }
  entries_.clear();
  last_total_ = -INFINITY;
  first_row_ = -1;
}

}  // namespace nmt::device::cpu
