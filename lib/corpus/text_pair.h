// A stored pair as text again, for the transforms that need more than its ids.
#pragma once

#include <optional>
#include <string>

#include "corpus/shard_folder.h"

namespace nmt::corpus {

// Without an imported model's prefix or tags, which its lexicon puts back.
struct TextPair {
  std::string tag;  // such as "<2de> ", which stands before the source and never changes
  std::string source, target;

  bool operator==(const TextPair&) const = default;
};

// Empty if a side is, or has <unk>, as its text is then lost.
std::optional<TextPair> text_of(const PairView& pair, const tokenizer::Lexicon& lexicon);

}  // namespace nmt::corpus
