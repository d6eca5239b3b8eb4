// The codes of languages, such as de, pt-BR and zho_Hans, and the tags that mark a sentence for a model.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace nmt::text {

// Two or three letters, and then any subtags after -, _ or @. Whether such a language exists is not asked.
bool is_language_code(std::string_view code);
// The code without its subtags, as it was written.
std::string_view main_language(std::string_view code);
// The same in its usual spelling, which has two letters where there are such: de for DE-at, deu_Latn and ger.
std::string canonical_language(std::string_view code);

// With its usual script and region where it gives none, so that de and DE-de have the same, and de-CH has another.
std::string full_code(std::string_view code);

// Whatever their spellings, scripts and regions. An empty code names no language.
bool is_same_language(std::string_view first, std::string_view second);
// Whether a code such as en-US or EN_us is `wanted` or a variety of it.
bool matches_language(std::string_view code, std::string_view wanted);
// But for letter case, and - or _.
bool is_same_code(std::string_view first, std::string_view second);
// The place of the code that serves best for `wanted`, if one is of its language: zho_Hant for zh-TW, and pt for pt-BR.
std::optional<size_t> closest_language(std::span<const std::string> codes, std::string_view wanted);

// In English, such as German.
std::string language_name(std::string_view code);
// The small letters with which it is written; if it is not known, those of Europe's Latin alphabets.
std::string alphabet_of(std::string_view code);

// The tag that the text begins with, or nothing. It tells a multilingual model which language to write: <2de>, or
// Marian's >>de<<. Its code is a letter, and then letters, digits, - and _.
std::string_view language_tag_at(std::string_view text);
// The code in such a tag.
inline std::string_view language_of_tag(std::string_view tag) {
  return tag.substr(2, tag.size() - (tag[0] == '<' ? 3 : 4));
}
// Whether a word has the form that tags of any purpose have as tokens: <2de>, <bt> or __de__.
bool is_tag_token(std::string_view word);

}  // namespace nmt::text
