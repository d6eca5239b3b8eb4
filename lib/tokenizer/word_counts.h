// Counts the words of a corpus, which is all that learning needs of it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "text/string_table.h"

namespace nmt::tokenizer {

struct WordCounts {
  text::StringTable words;
  HugeVector<uint64_t> counts;

  void add(std::string_view padded, uint64_t count) {
    const auto id = static_cast<size_t>(words.add_padded(padded));
    if (id == counts.size()) counts.push_back(0);
    counts[id] += count;
  }
};

struct CorpusWords {
  WordCounts counted;
  uint64_t lines = 0;
  bool pruned = false;  // whether rare words were forgotten to save memory
};

// Words lie between spaces, tabs and line ends. `memory` bounds this and the learning that follows.
CorpusWords count_words(const std::vector<std::string>& paths, uint64_t memory, int threads);

}  // namespace nmt::tokenizer
