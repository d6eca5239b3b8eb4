// The signs inside words that a model must not see: the mark of an accelerator, as in &Open, and escaped characters, as
// in R&amp;D. They are taken out of a segment, and put into its translation.
#pragma once

#include <functional>
#include <map>

#include "markup/segment.h"

namespace nmt::markup {

struct Signs {
  char mark = 0;                                            // of the accelerator, if there is one
  char32_t key = 0;                                         // the letter after it
  std::map<std::string, std::string, std::less<>> escapes;  // what the model sees, and how the source spells it
  bool guards_braces = false;  // from an apostrophe, which in l'{name} would make ICU and Java take them for text
};

// What depends on the model.
struct SignRules {
  std::function<bool(std::string_view)> is_word;  // a usual one, which tells Fi_le from user_id
  bool takes_entities = true;
  bool takes_ellipses = false;  // shows … as three dots
};

Signs take_signs(Segment& segment, const SignRules& rules);

// The accelerator goes to the same letter if it can, and best at the start of a word.
void put_signs(Segment& translation, const Signs& signs);

}  // namespace nmt::markup
