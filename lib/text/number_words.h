// The words for numbers, in many languages. Each text is valid, and in lower case.
#pragma once

#include <string_view>

namespace nmt::text {

// Whether a text spells a number out, as three, dritten or 三. An empty language stands for the most widely written
// ones.
bool has_number_word(std::string_view text, int number, std::string_view language);

// The power of ten that a text begins with, as 6 for "million" and 4 for "万"; or 0.
int scale_of_word(std::string_view text);

}  // namespace nmt::text
