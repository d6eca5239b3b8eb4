#include "text/words.h"

#include <unicode/uchar.h>

#include "text/unicode.h"

namespace nmt::text {

char32_t character_at(std::string_view text, size_t at) {
  if (at >= text.size()) return 0;
  text.remove_prefix(at);
  return take_character(text);
}

char32_t character_before(std::string_view text, size_t at) {
  if (at == 0) return 0;
  for (--at; at > 0 && (text[at] & 0xC0) == 0x80;) --at;
  return character_at(text, at);
}

bool is_any_letter(char32_t code) { return u_isalpha(static_cast<UChar32>(code)) != 0; }
bool is_upper(char32_t code) { return u_isupper(static_cast<UChar32>(code)) != 0; }
bool is_lower(char32_t code) { return u_islower(static_cast<UChar32>(code)) != 0; }

bool is_in_word(char32_t code) {
  const Script script = script_of(code);
  return is_ascii_digit(code) || script == Script::spaced || script == Script::inherited;
}

bool is_symbol(char32_t code) {
  return (U_GET_GC_MASK(static_cast<UChar32>(code)) & U_GC_S_MASK) != 0 ||
         std::u32string_view(U"{}[]\\_#@*&%/").find(code) != std::u32string_view::npos;
}

bool has_letter(std::string_view text) {
  while (!text.empty()) {
    if (is_any_letter(take_character(text))) return true;
  }
  return false;
}

std::vector<Range> split_words(std::string_view text) {
  std::vector<Range> words;
  bool goes_on = false;
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    const char32_t code = character_at(text, at);
    end = at + character_size(text[at]);
    const bool in_word = is_in_word(code) || ((code == '.' || code == ',') && is_ascii_digit(character_at(text, end)) &&
                                              is_ascii_digit(character_before(text, at)));
    if (goes_on && in_word) {
      words.back().end = end;
    } else if (!is_space(code)) {
      words.push_back({at, end});
    }
    goes_on = in_word;
  }
  return words;
}

std::vector<Range> split_at_spaces(std::string_view text) {
  std::vector<Range> words;
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    end = at + character_size(text[at]);
    if (is_space(character_at(text, at))) continue;
    if (words.empty() || words.back().end < at) words.push_back({at, at});
    words.back().end = end;
  }
  return words;
}

bool touches_word(std::string_view text, const Range& part) {
  const char32_t before = character_before(text, part.begin), after = character_at(text, part.end);
  return is_any_letter(before) || is_ascii_digit(before) || is_any_letter(after) || is_ascii_digit(after);
}

bool is_invisible(char32_t code) {
  return code == 0xAD || code == 0x200B || code == 0x200E || code == 0x200F || (code >= 0x202A && code <= 0x202E) ||
         (code >= 0x2060 && code <= 0x2069) || code == 0xFEFF;
}

bool shows_nothing(std::string_view text) {
  while (!text.empty()) {
    const char32_t code = take_character(text);
    if (!is_space(code) && !is_control(code) && !is_invisible(code) && code != 0x200C && code != 0x200D) return false;
  }
  return true;
}

std::string to_upper(std::string_view text) {
  std::string upper;
  while (!text.empty()) {
    const char32_t code = take_character(text);
    append_character(code == U'ß' ? U'ẞ' : static_cast<char32_t>(u_toupper(static_cast<UChar32>(code))), upper);
  }
  return upper;
}

std::string capitalised(std::string_view text) {
  if (text.empty()) return {};
  const size_t size = character_size(text[0]);
  return to_upper(text.substr(0, size)).append(text.substr(size));
}

// A title leaves its short words in lower case, and a plain sentence with a name or two has more of those.
Casing casing_of(std::string_view sentence) {
  size_t uppers = 0, lowers = 0, capital_words = 0, small_words = 0;
  for (const Range& range : split_words(sentence)) {
    std::string_view word = range.in(sentence);
    const char32_t before = character_before(sentence, range.begin);
    if (is_upper(character_at(word, 0))) {
      ++capital_words;
    } else if (is_lower(character_at(word, 0)) && (before == 0 || before == ' ')) {
      if (count_characters(word) > 4) return Casing::plain;
      ++small_words;
    }
    while (!word.empty()) {
      const char32_t code = take_character(word);
      if (is_any_letter(code) && !is_upper(code) && !is_lower(code)) return Casing::plain;  // a script with no case
      uppers += is_upper(code) ? 1 : 0;
      lowers += is_lower(code) && code != U'ß' ? 1 : 0;
    }
  }
  if (lowers == 0) return uppers > 1 ? Casing::capitals : Casing::plain;
  return capital_words > 1 + small_words ? Casing::title : Casing::plain;
}

}  // namespace nmt::text
