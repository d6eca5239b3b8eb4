// Applies ranked merges to the symbols of one word.
#pragma once

#include <cstdint>
#include <vector>

#include "base/pages.h"
#include "base/random.h"

namespace nmt::tokenizer {

struct Merge {
  static constexpr uint32_t never = UINT32_MAX;
  uint32_t rank = never;  // the lowest goes first
  int32_t result = 0;
};

class MergeTable {
 public:
  MergeTable() { resize(16); }

  // Keeps the first merge given for a pair.
  void add(int32_t left, int32_t right, Merge merge);
  Merge find(int32_t left, int32_t right) const {
    const uint64_t key = key_of(left, right);
    const size_t bit = bit_of(key);
    return (filter_[bit / 8] >> bit % 8 & 1) != 0 ? slots_[locate(key)].merge : Merge{};
  }

 private:
  struct Slot {
    uint64_t key = 0;
    Merge merge;
  };

  static uint64_t key_of(int32_t left, int32_t right) {
    return uint64_t{static_cast<uint32_t>(left)} << 32 | static_cast<uint32_t>(right);
  }
  size_t bit_of(uint64_t key) const { return (key * 0x9E3779B97F4A7C15) >> shift_; }
  size_t locate(uint64_t key) const {
    size_t at = bit_of(key) / 8;
    while (slots_[at].key != key && slots_[at].merge.rank != Merge::never) at = (at + 1) & mask_;
    return at;
  }
  void place(const Slot& slot);
  void resize(size_t slot_count);

  HugeVector<Slot> slots_;
  // Eight bits a slot, which stay in the cache and answer for most of the pairs that do not merge.
  std::vector<uint8_t> filter_;
  size_t size_ = 0, mask_ = 0;
  int shift_ = 0;
};

struct Symbol {
  int32_t id;    // negative for one that never merges
  uint32_t end;  // of its text in the word
};

enum class MergeOrder : uint8_t {
  one_by_one,  // SentencePiece: the best pair, leftmost first, and then look again
  in_rounds,   // subword-nmt: every occurrence of the best pair, and then look again
};

// Scratch memory for one thread.
class Merger {
 public:
  // BPE-dropout (Provilkov et al. 2020): at each step, each possible merge is left out with this probability.
  explicit Merger(double dropout) : dropout_(dropout) {}
  void seed(uint64_t seed) { random_ = Random(seed); }

  // Takes O(n log n) time, however long the word.
  void merge(const MergeTable& table, MergeOrder order, std::vector<Symbol>& symbols);

 private:
  struct Link {
    uint32_t previous, next;
    Merge merge;  // with the next symbol
  };

  void merge_with_heap(const MergeTable& table, MergeOrder order, std::vector<Symbol>& symbols);

  double dropout_;
  Random random_{0};
  std::vector<Link> links_;
  std::vector<uint64_t> heap_, waiting_;  // rank in the high half, position in the low
};

}  // namespace nmt::tokenizer
