// The words of a valid text, and their letter case.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace nmt::text {

struct Range {
  size_t begin = 0, end = 0;  // bytes

  size_t size() const { return end - begin; }
  bool overlaps(const Range& other) const { return begin < other.end && other.begin < end; }
  bool covers(const Range& other) const { return begin <= other.begin && other.end <= end; }
  std::string_view in(std::string_view text) const { return text.substr(begin, size()); }
  bool operator==(const Range&) const = default;
};

// The character that starts or ends at a byte, or 0 at that end of the text.
char32_t character_at(std::string_view text, size_t at);
char32_t character_before(std::string_view text, size_t at);

inline bool is_ascii_digit(char32_t code) { return code >= '0' && code <= '9'; }
bool is_any_letter(char32_t code);
// A digit, an accent, or a letter of a script that puts spaces between words.
bool is_in_word(char32_t code);
bool is_upper(char32_t code);
bool is_lower(char32_t code);
// Such as <, ~ or €, and also the brackets and signs that programs use: {, \, _ and so on.
bool is_symbol(char32_t code);
bool has_letter(std::string_view text);

// Each run of letters and digits, with the separators inside a number, and each other character but white space.
// So in a script without spaces every character is a word.
std::vector<Range> split_words(std::string_view text);

// The runs of all that is not white space.
std::vector<Range> split_at_spaces(std::string_view text);
// Whether a letter or digit stands right before or after a part of the text.
bool touches_word(std::string_view text, const Range& part);

// Soft hyphens, zero-width spaces, marks of direction and the like.
bool is_invisible(char32_t code);
// Whether a text has only those, and white space.
bool shows_nothing(std::string_view text);

// One character for each, so that ß becomes ẞ.
std::string to_upper(std::string_view text);
// With a capital for its first character.
std::string capitalised(std::string_view text);

enum class Casing : uint8_t { plain, title, capitals };
Casing casing_of(std::string_view sentence);

}  // namespace nmt::text
