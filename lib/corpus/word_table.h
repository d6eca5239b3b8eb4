// Which words of a corpus translate each other, as far as their occurring together shows it.
#pragma once

#include <vector>

#include "corpus/pair_order.h"
#include "corpus/text_pair.h"
#include "text/string_table.h"
#include "text/words.h"

namespace nmt::corpus {

// The words that are all letters and stand free: after a space, and before one or before punctuation and one.
// A script without spaces has none.
std::vector<text::Range> free_words(std::string_view text);

class WordTable {
 public:
  struct Link {
    text::Range source, target;
    int32_t count;  // of the sample's pairs that have the source word
  };

  WordTable() = default;
  // Learns from a sample that depends on the folders alone.
  WordTable(const std::vector<WeightedFolder>& folders, const tokenizer::Lexicon& lexicon);

  // The words of this pair that translate each other, and that each occur once in it.
  std::vector<Link> links(const TextPair& pair) const;

 private:
  text::StringTable source_words_, target_words_;  // in lower case
  std::vector<int32_t> counts_, translations_;     // by source word; negative for no translation
};

}  // namespace nmt::corpus
