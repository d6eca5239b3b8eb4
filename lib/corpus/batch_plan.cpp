#include "corpus/batch_plan.h"

#include <algorithm>
#include <numeric>

namespace nmt::corpus {

double PairCost::operator()(const PairView& pair) const {
  const auto s = static_cast<double>(pair.source.size() + 1), t = static_cast<double>(pair.target.size() + 1);
  return s * (source + s * source_squared) + t * (target + t * target_squared + s * cross);
}

// The pairs lie end to end on a line of cost, and each belongs to the rank whose stretch holds its middle.
PairRange rank_share(std::span<const PairView> pairs, const PairCost& cost, std::span<const double> speeds, int rank) {
  double total = 0;
  for (const PairView& pair : pairs) total += cost(pair);
  const auto border = [&](size_t ranks) {
    return total * std::accumulate(speeds.begin(), speeds.begin() + ranks, 0.0) /
           std::accumulate(speeds.begin(), speeds.end(), 0.0);
  };
  const double from = border(rank), to = border(rank + 1);
  PairRange range;
  double passed = 0;
  for (const PairView& pair : pairs) {
    const double own = cost(pair), middle = passed + own / 2;
    if (middle >= to) break;
    passed += own;
    ++range.end;
    if (middle < from) {
      ++range.begin;
    } else {
      range.cost += own;
    }
  }
  return range;
}

size_t next_micro_batch_size(std::span<const PairView> pairs, int64_t micro_tokens) {
  int64_t sources = 0, targets = 0;
  const auto add = [&](const PairView& pair) {
    sources += std::ssize(pair.source) + 1;
    targets += std::ssize(pair.target) + 1;
    return std::max(sources, targets);
  };
  // Only the last few passes need to be evened out, which keeps a huge batch from being counted again and again.
  int64_t left = 0;
  for (size_t i = 0; i < pairs.size() && left <= 4 * micro_tokens; ++i) left = add(pairs[i]);
  const int64_t passes = (left + micro_tokens - 1) / micro_tokens;
  const int64_t aim = passes > 4 ? micro_tokens : (left + passes - 1) / passes;
  sources = targets = 0;
  size_t count = 0;
  for (int64_t size = 0; count < pairs.size() && (size < aim || passes == 1); ++count) {
    size = add(pairs[count]);
    if (size > micro_tokens) return std::max<size_t>(count, 1);
  }
  return count;
}

}  // namespace nmt::corpus
