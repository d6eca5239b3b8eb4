// The step before the search: turns a segment into sentences like those that a model was trained on. It is a pure
// function, and needs a vocabulary but no model.
#pragma once

#include "markup/outline.h"
#include "memory/glossary.h"
#include "search/phrases.h"
#include "tokenizer/lexicon.h"
#include "translate/speller.h"

namespace nmt::translate {

struct MaskRules {
  const tokenizer::Lexicon& lexicon;
  size_t most_ids = 256;       // of a sentence
  bool knows_formats = false;  // the model has learnt to copy printf formats and options
  bool knows_escapes = false;  // to the model, Moses' &apos; and the like are words as any other
  bool protects = true, splits = true;
  std::string language_tag;               // for a segment that does not begin with one
  std::string source_language, language;  // if they are known
  const memory::Glossary* glossary = nullptr;
};

// A literal, and the mask token that the model sees in its place.
struct Mask {
  search::Phrase phrase;
  text::Range shown;    // of the token
  text::Range literal;  // in the segment
};

struct WantedTerm {
  search::Phrase phrase;  // its translation
  text::Range shown;      // empty if it was not found in the source
  bool inflects;          // as one from a glossary does; a name, and a segment's own term, have their form
  bool is_name = false;
  bool is_plural = false;  // in the source, while the glossary has the singular

  bool is_in(std::string_view said) const;
};

struct MaskedSentence {
  text::Range before;  // in the segment; copied
  std::string shown;   // with no tags, a mask token for each literal, and the usual letter case
  search::Ids ids;     // of `shown`
  std::vector<Mask> masks;
  std::vector<WantedTerm> terms;
  std::vector<markup::Mark> marks;  // these two have their places in `shown`
  std::vector<markup::Origin> origins;
  text::Casing casing = text::Casing::plain;
  std::vector<std::string> lowered;  // the words of a title that lost their capitals, but for short ones
};

struct Masked {
  markup::Segment segment;   // with the codes that are to be kept
  text::Range own_tag;       // a language tag that the text begins with, which is not copied
  std::string language_tag;  // such as "<2de> ", which begins each sentence
  std::string language;      // of the translation, if it is known
  std::vector<MaskedSentence> sentences;
  std::vector<text::Range> foreign_words;  // that are copied, as the model cannot spell them
  text::Range after;                       // copied
  bool is_protected = true;
  bool knows_escapes = false;
  bool was_cut = false;  // inside a sentence that was too long for the model
};

// `terms` are for this segment alone, and come before the glossary's.
Masked mask(const markup::Segment& segment, const MaskRules& rules, std::span<const memory::Term> terms = {});

// The ids of a sentence with changes made to `shown`. They come from left to right.
search::Ids ids_with(const Masked& masked, const MaskedSentence& sentence, std::span<const Respelling> changes,
                     const MaskRules& rules);

}  // namespace nmt::translate
