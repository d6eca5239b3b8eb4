// What the model said for one sentence, as words, with each mask token there exactly once. It is a pure function.
// The words are the model's own: only what stands for a code, or would act as one, is put in or taken out.
#pragma once

#include "translate/mask.h"

namespace nmt::translate {

struct Word {
  std::string gap, text;  // the white space before it, and itself
  text::Range bytes;      // in what the model said; empty if it was put in
  int mask = -1;          // that it is, if any
  text::Range anchor;     // the part of `shown` that it is known to stand for, if any
};

struct Wording {
  std::vector<Word> words;  // none if the model said nothing
  std::string mending;      // what had to be done about the codes; empty if nothing
};

Wording read_output(const Masked& masked, const MaskedSentence& sentence, const std::string& said);

// Whether a span of a translation would act as a placeholder or tag, though neither the model nor a term may say it.
bool is_invention(const markup::Span& span, std::string_view text, const Masked& masked);

// The gap between words that is as far into the translation as a byte is into the source. It is at a space, or before a
// final sign.
size_t gap_like(size_t byte, std::string_view shown, std::span<const Word> words);

}  // namespace nmt::translate
