#include "decode/workload.h"

#include <algorithm>
#include <numeric>

namespace nmt::decode {

Workload::Workload(std::span<const model::Example> all, const BatchLimits& limits)
    : examples(all), results(all.size()) {
  const auto length = [&](size_t i) { return std::ssize(examples[i].source) + 1; };
  const auto longer_side = [&](size_t i) { return std::max(length(i), std::ssize(examples[i].target) + 1); };
  std::vector<size_t> order(examples.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return std::pair(examples[a].target.size(), length(a)) > std::pair(examples[b].target.size(), length(b));
  });
  int64_t tokens = limits.tokens;
  for (const size_t index : order) {
    if (tokens >= limits.tokens || std::ssize(batches_.back()) >= limits.sentences) {
      batches_.emplace_back();
      tokens = 0;
    }
    batches_.back().push_back(index);
    tokens += longer_side(index);
  }
}

std::span<const size_t> Workload::take() {
  const size_t index = taken_++;
  return index < batches_.size() ? batches_[index] : std::span<const size_t>();
}

}  // namespace nmt::decode
