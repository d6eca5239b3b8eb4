// What PO and XLIFF share: which messages no model can translate, and the form of a note to the reviewer.
#pragma once

#include "formats/document/document.h"

namespace nmt::formats {

constexpr std::string_view key_obstacle = "it is a key or an identifier, and the text that it stands for is not here";

// Gives an obstacle to each unit that is a pattern for dates, a setting of the toolkit, or a key in place of text.
// `has_keys` says that most of the file's messages may be keys.
void find_obstacles(std::span<Document::Unit> units, bool has_keys);

// Whether it has the form of a key: words that only dots or underscores join.
bool may_be_key(std::string_view message);

// Whether it is words in small letters that hyphens or underscores join, as the name of an icon is, but not e-mail.
bool is_joined_name(std::string_view message);

// Any bytes, as valid UTF-8 with spaces for control characters.
std::string as_one_line(std::string_view note);

}  // namespace nmt::formats
