// The heart of BPE (Sennrich et al. 2016): again and again, joins the most frequent pair of neighbouring symbols.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/pages.h"
#include "tokenizer/merger.h"

namespace nmt::tokenizer {

// A merge costs time in proportion to its occurrences in distinct words, however long those words are.
class MergeLearner {
 public:
  // No merge makes a symbol of more than `max_characters`. `expected_size` is the symbols of all words together.
  MergeLearner(uint32_t max_characters, size_t expected_size);

  int32_t add_symbol(std::string_view text);
  const std::string& text(int32_t symbol) const { return symbols_[symbol].text; }
  void add_word(std::span<const int32_t> symbols, uint64_t count);

  struct Learnt {
    int32_t left, right;
  };
  // Call it once. Stops early when no pair occurs twice. Of equally frequent pairs, the one with the greatest
  // (left, right) text goes first.
  std::vector<Learnt> learn(size_t merges);

 private:
  static constexpr uint32_t none = UINT32_MAX;

  struct SymbolInfo {
    std::string text;
    uint32_t characters;
  };

  // The place between two symbols of a word. All words lie in one array, each a linked list.
  struct Gap {
    uint32_t pair;  // `none` once it is closed
    uint32_t weight;
    uint32_t previous, next;
  };

  // All occurrences of a pair arise at one time, so its count only falls, and its list of gaps never grows.
  struct Pair {
    int64_t count = 0;
    int32_t left, right;
    uint32_t first = 0, size = 0;  // in `occurrences_`
  };

  struct Candidate {
    int64_t count;  // when it was queued
    uint32_t pair;
  };

  uint32_t new_pair(int32_t left, int32_t right);
  void attach(uint32_t gap, uint32_t pair);
  template <class Gaps>
  void list_occurrences(uint32_t first_pair, const Gaps& gaps);
  bool goes_after(const Candidate& a, const Candidate& b) const;
  void enqueue(uint32_t pair);
  uint32_t take_best();
  void merge(uint32_t number);

  uint32_t max_characters_;
  std::vector<SymbolInfo> symbols_;
  HugeVector<Gap> gaps_;
  HugeVector<Pair> pairs_;
  HugeVector<uint32_t> occurrences_;
  MergeTable first_pairs_;  // the number of each pair of characters

  // A heap of the pairs whose count has reached `threshold_`. Most pairs never do, and cost nothing here.
  std::vector<Candidate> queue_;
  int64_t threshold_ = INT64_MAX;

  // For the merge at hand: the pair that each symbol forms before and after the new one, and the gaps changed.
  std::vector<uint32_t> pair_before_, pair_after_, changed_;
};

}  // namespace nmt::tokenizer
