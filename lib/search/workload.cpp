#include "search/workload.h"

#include <algorithm>
#include <numeric>

namespace nmt::search {

Workload::Workload(std::span<const model::Example> all, const BatchLimits& limits, ConstraintList constraint_list)
    : examples(all), constraints(constraint_list), results(all.size()) {
  constexpr int64_t constrained_share = 5;  // a step brings back up to this many times as much for such a sentence
  const auto length = [&](size_t i) { return std::ssize(examples[i].source) + 1; };
  const auto longer_side = [&](size_t i) { return std::max(length(i), std::ssize(examples[i].target) + 1); };
  std::vector<size_t> order(examples.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return std::pair(examples[a].target.size(), length(a)) > std::pair(examples[b].target.size(), length(b));
  });
  int64_t tokens = limits.tokens, sentences = 0;
  for (const size_t index : order) {
    const int64_t share = constraints_of(index) != nullptr ? constrained_share : 1;
    if (tokens >= limits.tokens || share > limits.sentences - sentences) {
      batches_.emplace_back();
      tokens = sentences = 0;
    }
    batches_.back().push_back(index);
    tokens += longer_side(index);
    sentences += share;
  }
}

std::span<const size_t> Workload::take() {
  const size_t index = taken_++;
  return index < batches_.size() ? batches_[index] : std::span<const size_t>();
}

}  // namespace nmt::search
