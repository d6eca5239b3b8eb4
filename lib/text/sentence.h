// Makes one side of a pair fit for the pair stream, and measures it.
#pragma once

#include <cstddef>
#include <string_view>

#include "base/buffer.h"

namespace nmt::text {

// Appends a padded text with a space for each control character and line separator, no byte-order mark or colour code,
// no run of spaces, no white space at either end, and accents composed. A byte that is not UTF-8 becomes U+FFFD, and
// then the result is false.
bool append_tidied(std::string_view padded, Buffer& out);

// Of a padded, tidied text. Where a script has no spaces, two Han or kana count as a word, and so do five characters
// of Thai and the like.
size_t count_words(std::string_view padded);

// Whether a tidied text has more than `limit` characters in a row that are neither spaces nor of such scripts.
bool has_long_word(std::string_view text, size_t limit);

}  // namespace nmt::text
