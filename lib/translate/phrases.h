// The phrases that a translation must hold: how they are found in it, and how the search is steered towards them.
#pragma once

#include <string>

#include "search/constraints.h"
#include "text/words.h"
#include "tokenizer/lexicon.h"

namespace nmt::translate {

struct Phrase {
  enum class Kind : uint8_t {
    stand_in,  // is wanted exactly once, and then gives way to its literal
    term,      // begins a word, so an ending or a compound may follow
    number,    // keeps its digits, with any separators
  };

  Kind kind;
  std::string text;
  text::Range source;  // in the text that the model is shown; empty for a term that is not found there
  std::string literal;
  bool ordered = false;           // whether it must keep its order with others that must
  std::vector<int32_t> spelling;  // of `text`; empty if the vocabulary has none
};

// The order that locate() needs: by kind, and a phrase before those that may be a part of it.
void sort_phrases(std::vector<Phrase>& phrases);

struct Matches {
  std::vector<text::Range> places;   // of each phrase; empty if it is missing. No two overlap
  std::vector<text::Range> surplus;  // further copies of stand-ins
};

Matches locate(std::span<const Phrase> phrases, std::string_view translation);

// The bytes that each id adds to a text, with a space between words.
std::vector<std::string> token_texts(const tokenizer::Lexicon& lexicon);

// A missing phrase has a price. So the search finds a place for it where the model thinks that plausible, and else
// leaves it to be put in afterwards, which does less harm than to force it on a model that has finished its sentence.
class PhraseConstraints : public search::Constraints {
 public:
  PhraseConstraints(std::span<const Phrase> phrases, std::span<const std::string> tokens)
      : phrases_(phrases), tokens_(tokens) {}

  double penalty(std::span<const int32_t> ids, bool ended) const override;
  std::vector<int32_t> suggest(std::span<const int32_t> ids) const override;

 private:
  std::string text_of(std::span<const int32_t> ids) const;
  size_t tokens_begun(const Phrase& phrase, std::string_view text) const;
  bool is_due(size_t index, const Matches& matches) const;

  std::span<const Phrase> phrases_;
  std::span<const std::string> tokens_;
};

}  // namespace nmt::translate
