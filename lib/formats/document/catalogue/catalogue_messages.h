// What PO and XLIFF share: which messages no model can translate, and the form of a note to the reviewer.
#pragma once

#include "formats/document/document.h"

namespace nmt::formats {

// Gives an obstacle to each unit that is a pattern for dates, a setting of the toolkit, or a key in place of text.
// `has_keys` says that most of the file's messages may be keys.
void find_obstacles(std::span<Document::Unit> units, bool has_keys);

// Whether it has the form of a key: words that only dots or underscores join.
bool may_be_key(std::string_view message);

// Any bytes, as valid UTF-8 with spaces for control characters.
std::string as_one_line(std::string_view note);

}  // namespace nmt::formats
