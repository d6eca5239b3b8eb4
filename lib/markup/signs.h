// The signs inside words that a model must not see: the mark of an accelerator, as in &Open, and escaped characters, as
// in R&amp;D. They are taken out of a segment, and put into its translation.
#pragma once

#include <functional>

#include "markup/segment.h"

namespace nmt::markup {

struct Signs {
  char mark = 0;                                          // of the accelerator, if there is one
  char32_t key = 0;                                       // the letter after it
  std::vector<std::pair<char32_t, std::string>> escapes;  // each character, and how the source spells it
};

// `is_word` says whether a word is a usual one, which tells Fi_le from user_id. Entities are taken only if it
// `decodes`.
Signs take_signs(Segment& segment, const std::function<bool(std::string_view)>& is_word, bool decodes);

// The accelerator goes to the same letter if it can, and best at the start of a word.
void put_signs(Segment& translation, const Signs& signs);

}  // namespace nmt::markup
