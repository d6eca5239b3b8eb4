// UTF-8, and the classes of characters that the tools tell apart.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace nmt::text {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

// The length of the longest start of `text` that is valid UTF-8.
size_t valid_utf8_prefix(std::string_view text);
inline bool is_valid_utf8(std::string_view text) { return valid_utf8_prefix(text) == text.size(); }
// Puts U+FFFD for each byte that is not part of a character.
std::string repair_utf8(std::string_view text);

// The length of a character in valid UTF-8, from its first byte.
inline size_t character_size(char first) {
  const auto byte = static_cast<unsigned char>(first);
  return byte < 0x80 ? 1 : byte < 0xE0 ? 2 : byte < 0xF0 ? 3 : 4;
}

// Removes the first character of a valid text that is not empty.
inline char32_t take_character(std::string_view& text) {
  const size_t size = character_size(text[0]);
  char32_t code = static_cast<unsigned char>(text[0]);
  if (size > 1) code &= 0x7FU >> size;
  for (size_t i = 1; i < size; ++i) code = code << 6 | (static_cast<unsigned char>(text[i]) & 0x3FU);
  text.remove_prefix(size);
  return code;
}

size_t count_characters(std::string_view text);
// Writes up to 4 bytes, and returns how many.
size_t write_character(char32_t code, char* to);
void append_character(char32_t code, std::string& to);

// Unicode's White_Space.
bool is_space(char32_t code);
// A control character (tab and LF among them), or a line or paragraph separator.
inline bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || code == 0x2028 || code == 0x2029;
}
// Empty, or only white space. Invalid UTF-8 is not blank.
bool is_blank(std::string_view text);
// Valid text without the white space at its ends.
std::string_view trim(std::string_view text);

enum class Script : uint8_t {
  common,       // digits, punctuation, symbols and spaces
  inherited,    // marks and joiners, which belong to the character before
  spaced,       // letters of scripts that put spaces between words
  ideographic,  // Han and kana
  unspaced,     // Thai, Lao, Tibetan, Myanmar and Khmer
};
Script script_of(char32_t code);

// Unicode's full lower-casing of valid text, with no language's special rules.
std::string to_lower(std::string_view text);

// Joins each letter of a valid text with the accents, voicing marks or Hangul jamo that follow it, as NFC does.
// Unlike NFC it changes no character that stands alone.
std::string compose_accents(std::string_view text);

// The start of a user's text in quotes, fit for a message.
std::string quote(std::string_view text);

}  // namespace nmt::text
