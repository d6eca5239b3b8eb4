#include "tokenizer/merger.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>

namespace nmt::tokenizer {
namespace {

constexpr size_t short_word = 32;

uint64_t candidate(Merge merge, size_t position) { return uint64_t{merge.rank} << 32 | position; }
uint32_t rank_of(uint64_t candidate) { return static_cast<uint32_t>(candidate >> 32); }
uint32_t position_of(uint64_t candidate) { return static_cast<uint32_t>(candidate); }

// Quadratic, but for a short word quicker than a heap. A bit of `alive` is set for each symbol that is left.
void merge_by_scanning(const MergeTable& table, MergeOrder order, std::vector<Symbol>& symbols) {
  const size_t count = symbols.size();
  std::array<uint64_t, short_word> candidates;
  std::array<int32_t, short_word> results;
  const auto look_up = [&](size_t left, size_t right) {
    const Merge merge = right < count ? table.find(symbols[left].id, symbols[right].id) : Merge{};
    candidates[left] = candidate(merge, left);
    results[left] = merge.result;
  };
  uint64_t alive = (uint64_t{2} << count) - 1;  // with one more bit, for the end
  const auto after = [&](size_t at) { return at + 1 + std::countr_zero(alive >> (at + 1)); };
  const auto join = [&](size_t at) {
    const size_t right = after(at);
    symbols[at] = {results[at], symbols[right].end};
    alive &= ~(uint64_t{1} << right);
    candidates[right] = UINT64_MAX;
    look_up(at, after(at));
    if (at > 0) look_up(std::bit_width(alive & ((uint64_t{1} << at) - 1)) - 1, at);
  };
  for (size_t at = 0; at < count; ++at) look_up(at, at + 1);
  for (;;) {
    uint64_t best = UINT64_MAX;
    for (size_t at = 0; at + 1 < count; ++at) best = std::min(best, candidates[at]);
    if (rank_of(best) == Merge::never) break;
    join(position_of(best));
    if (order == MergeOrder::one_by_one) continue;
    for (size_t at = position_of(best) + 1; at + 1 < count; ++at) {
      if (rank_of(candidates[at]) == rank_of(best)) join(at);
    }
  }
  size_t kept = 0;
  for (size_t at = 0; at < count; at = after(at)) symbols[kept++] = symbols[at];
  symbols.resize(kept);
}

}  // namespace

void MergeTable::add(int32_t left, int32_t right, Merge merge) {
  const uint64_t key = key_of(left, right);
  if (slots_[locate(key)].merge.rank != Merge::never) return;
  place({key, merge});
  if (2 * ++size_ > slots_.size()) resize(2 * slots_.size());
}

void MergeTable::place(const Slot& slot) {
  slots_[locate(slot.key)] = slot;
  filter_[bit_of(slot.key) / 8] |= 1 << bit_of(slot.key) % 8;
}

void MergeTable::resize(size_t slot_count) {
  const HugeVector<Slot> old = std::exchange(slots_, HugeVector<Slot>(slot_count));
  mask_ = slot_count - 1;
  shift_ = std::countl_zero(uint64_t{mask_}) - 3;
  filter_.assign(slot_count, 0);
  for (const Slot& slot : old) {
    if (slot.merge.rank != Merge::never) place(slot);
  }
}

void Merger::merge(const MergeTable& table, MergeOrder order, std::vector<Symbol>& symbols) {
  if (symbols.size() < 2) return;
  if (symbols.size() <= short_word && dropout_ == 0) return merge_by_scanning(table, order, symbols);
  merge_with_heap(table, order, symbols);
}

// New and dropped candidates wait until the step is over. A step that merges nothing is the last.
void Merger::merge_with_heap(const MergeTable& table, MergeOrder order, std::vector<Symbol>& symbols) {
  const auto count = static_cast<uint32_t>(symbols.size());
  links_.resize(count);
  heap_.clear();
  waiting_.clear();
  const auto link = [&](uint32_t left, uint32_t right) {
    links_[left].next = right;
    links_[left].merge = right < count ? table.find(symbols[left].id, symbols[right].id) : Merge{};
    if (right < count) links_[right].previous = left;
    if (links_[left].merge.rank != Merge::never) waiting_.push_back(candidate(links_[left].merge, left));
  };
  for (uint32_t at = 0; at < count; ++at) link(at, at + 1);

  for (bool merged = true; merged;) {
    for (const uint64_t entry : waiting_) {
      heap_.push_back(entry);
      std::push_heap(heap_.begin(), heap_.end(), std::greater());
    }
    waiting_.clear();
    merged = false;
    uint32_t round = 0;
    while (!heap_.empty() && (!merged || (order == MergeOrder::in_rounds && rank_of(heap_.front()) == round))) {
      std::pop_heap(heap_.begin(), heap_.end(), std::greater());
      const uint64_t entry = heap_.back();
      heap_.pop_back();
      const uint32_t at = position_of(entry);
      if (links_[at].merge.rank != rank_of(entry)) continue;
      if (dropout_ > 0 && random_.uniform() < dropout_) {
        waiting_.push_back(entry);
        continue;
      }
      const uint32_t right = links_[at].next;
      symbols[at] = {links_[at].merge.result, symbols[right].end};
      links_[right].merge = {};
      link(at, links_[right].next);
      if (at > 0) link(links_[at].previous, at);
      merged = true;
      round = rank_of(entry);
    }
  }
  size_t kept = 0;
  for (uint32_t at = 0; at < count; at = links_[at].next) symbols[kept++] = symbols[at];
  symbols.resize(kept);
}

}  // namespace nmt::tokenizer
