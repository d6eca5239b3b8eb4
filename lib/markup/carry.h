// Carries over what would not survive the model: a word that it cannot spell, and a quantity with a sign that its
// tokenizer lacks or changes, such as −200, 50 µg or 10³.
#pragma once

#include <functional>

#include "markup/items.h"

namespace nmt::markup {

// Makes those literals, and any other such sign a literal or a mark. Returns the words. `can_pass` may be empty.
std::vector<text::Range> carry_over(std::vector<Item>& items, std::string_view text,
                                    const std::function<bool(std::string_view)>& can_pass);

}  // namespace nmt::markup
