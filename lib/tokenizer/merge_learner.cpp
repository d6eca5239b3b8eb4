#include "tokenizer/merge_learner.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace nmt::tokenizer {
namespace {

constexpr int64_t least_count = 2;

// The numbers from 0 on, as a list.
struct Counting {
  size_t count;
  size_t size() const { return count; }
  uint32_t operator[](size_t index) const { return static_cast<uint32_t>(index); }
};

}  // namespace

MergeLearner::MergeLearner(uint32_t max_characters, size_t expected_size) : max_characters_(max_characters) {
  gaps_.reserve(expected_size);
}

int32_t MergeLearner::add_symbol(std::string_view text) {
  symbols_.push_back({std::string(text), 1});
  return static_cast<int32_t>(symbols_.size() - 1);
}

uint32_t MergeLearner::new_pair(int32_t left, int32_t right) {
  pairs_.push_back({.left = left, .right = right});
  return static_cast<uint32_t>(pairs_.size() - 1);
}

inline void MergeLearner::attach(uint32_t gap, uint32_t pair) {
  gaps_[gap].pair = pair;
  pairs_[pair].count += gaps_[gap].weight;
  ++pairs_[pair].size;
}

void MergeLearner::add_word(std::span<const int32_t> symbols, uint64_t count) {
  // A weight has 32 bits, so a word that is more frequent than that is added several times.
  for (uint32_t weight = 0; count > 0; count -= weight) {
    weight = static_cast<uint32_t>(std::min<uint64_t>(count, UINT32_MAX));
    for (size_t i = 1; i < symbols.size(); ++i) {
      uint32_t pair = first_pairs_.find(symbols[i - 1], symbols[i]).rank;
      if (pair == Merge::never) {
        pair = new_pair(symbols[i - 1], symbols[i]);
        first_pairs_.add(symbols[i - 1], symbols[i], {pair});
      }
      const auto gap = static_cast<uint32_t>(gaps_.size());
      gaps_.push_back({pair, weight, i == 1 ? none : gap - 1, i + 1 == symbols.size() ? none : gap + 1});
      attach(gap, pair);
    }
  }
}

// A counting sort of `gaps` by their pairs, which are those from `first_pair` on. Until now `size` was an upper bound.
template <class Gaps>
void MergeLearner::list_occurrences(uint32_t first_pair, const Gaps& gaps) {
  auto end = static_cast<uint32_t>(occurrences_.size());
  for (uint32_t number = first_pair; number < pairs_.size(); ++number) {
    Pair& pair = pairs_[number];
    const bool eligible = pair.count >= least_count &&
                          symbols_[pair.left].characters + symbols_[pair.right].characters <= max_characters_;
    pair.first = eligible ? std::exchange(end, end + pair.size) : none;
    pair.size = 0;
    enqueue(number);
  }
  occurrences_.resize(end);
  for (size_t i = 0; i < gaps.size(); ++i) {
    Pair& pair = pairs_[gaps_[gaps[i]].pair];
    if (pair.first != none) occurrences_[pair.first + pair.size++] = gaps[i];
  }
}

bool MergeLearner::goes_after(const Candidate& a, const Candidate& b) const {
  if (a.count != b.count) return a.count < b.count;
  const Pair &x = pairs_[a.pair], &y = pairs_[b.pair];
  return std::tie(text(x.left), text(x.right)) < std::tie(text(y.left), text(y.right));
}

void MergeLearner::enqueue(uint32_t pair) {
  if (pairs_[pair].count < threshold_ || pairs_[pair].first == none) return;
  queue_.push_back({pairs_[pair].count, pair});
  std::push_heap(queue_.begin(), queue_.end(), [this](const auto& a, const auto& b) { return goes_after(a, b); });
}

uint32_t MergeLearner::take_best() {
  for (;;) {
    while (queue_.empty()) {
      int64_t highest = 0;
      for (const Pair& pair : pairs_) highest = std::max(highest, pair.first == none ? 0 : pair.count);
      if (highest < least_count) return none;
      threshold_ = std::max(highest / 3, least_count);
      for (uint32_t pair = 0; pair < pairs_.size(); ++pair) enqueue(pair);
    }
    std::pop_heap(queue_.begin(), queue_.end(), [this](const auto& a, const auto& b) { return goes_after(a, b); });
    const Candidate best = queue_.back();
    queue_.pop_back();
    if (best.count == pairs_[best.pair].count) return best.pair;
    enqueue(best.pair);
  }
}

// Occurrences are listed from left to right, which settles overlaps as in "aaa".
void MergeLearner::merge(uint32_t number) {
  const Pair merged = pairs_[number];
  const auto symbol = static_cast<int32_t>(symbols_.size());
  symbols_.push_back(
      {text(merged.left) + text(merged.right), symbols_[merged.left].characters + symbols_[merged.right].characters});
  pair_before_.resize(symbols_.size());
  pair_after_.resize(symbols_.size());
  const auto first_new = static_cast<uint32_t>(pairs_.size());
  changed_.clear();

  for (uint32_t i = 0; i < merged.size; ++i) {
    constexpr uint32_t ahead = 12;
    if (i + ahead < merged.size) prefetch(&gaps_[occurrences_[merged.first + i + ahead]]);
    Gap& gap = gaps_[occurrences_[merged.first + i]];
    if (gap.pair != number) continue;
    gap.pair = none;
    if (gap.previous != none) {
      Gap& before = gaps_[gap.previous];
      before.next = gap.next;
      pairs_[before.pair].count -= gap.weight;
      const int32_t left = pairs_[before.pair].left;
      if (before.pair < first_new) changed_.push_back(gap.previous);
      if (pair_before_[left] < first_new) pair_before_[left] = new_pair(left, symbol);
      attach(gap.previous, pair_before_[left]);
    }
    if (gap.next != none) {
      Gap& after = gaps_[gap.next];
      after.previous = gap.previous;
      pairs_[after.pair].count -= gap.weight;
      const int32_t right = pairs_[after.pair].right;
      changed_.push_back(gap.next);
      if (pair_after_[right] < first_new) pair_after_[right] = new_pair(symbol, right);
      attach(gap.next, pair_after_[right]);
    }
  }
  pairs_[number].count = 0;
  list_occurrences(first_new, changed_);
}

std::vector<MergeLearner::Learnt> MergeLearner::learn(size_t merges) {
  // Each merge of two symbols lists at most two gaps. Pages that are never used cost nothing, and none is copied.
  occurrences_.reserve(3 * gaps_.size());
  list_occurrences(0, Counting{gaps_.size()});
  std::vector<Learnt> learnt;
  while (learnt.size() < merges) {
    const uint32_t best = take_best();
    if (best == none) break;
    learnt.push_back({pairs_[best].left, pairs_[best].right});
    merge(best);
  }
  return learnt;
}

}  // namespace nmt::tokenizer
