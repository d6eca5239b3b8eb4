// What the scanners of plain text share: classes of ASCII characters, and ways to look ahead from a place.
#pragma once

#include <algorithm>
#include <string_view>

#include "text/unicode.h"
#include "text/words.h"

namespace nmt::markup {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
inline bool is_small(char c) { return c >= 'a' && c <= 'z'; }
inline bool is_letter(char c) { return is_capital(c) || is_small(c); }
inline bool is_alphanumeric(char c) { return is_letter(c) || is_digit(c); }
inline bool is_name(char c) { return is_alphanumeric(c) || c == '_'; }
inline bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
inline bool among(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

// Each matcher of a scanner takes a place, and gives the end of the span that begins there, or 0.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : text_(text) {}

 protected:
  static constexpr size_t longest_placeholder = 256;

  char at(size_t i) const { return i < text_.size() ? text_[i] : '\0'; }
  bool has(size_t i, std::string_view word) const { return i <= text_.size() && text_.substr(i).starts_with(word); }
  size_t skip(size_t i, bool (*in_class)(char), std::string_view others = "", size_t most = SIZE_MAX) const {
    for (; i < text_.size() && most > 0 && (in_class(text_[i]) || among(text_[i], others)); --most) ++i;
    return i;
  }
  size_t skip(size_t i, std::string_view set) const { return std::min(text_.find_first_not_of(set, i), text_.size()); }
  // The place after the next `end`, if that is near; else 0.
  size_t after(size_t i, std::string_view end, size_t most = longest_placeholder) const {
    const size_t found = text_.substr(std::min(i, text_.size()), most).find(end);
    return found == std::string_view::npos ? 0 : i + found + end.size();
  }
  // Whether a word could begin here: not in the middle of one, in any script with spaces.
  bool is_free(size_t i) const {
    if (i == 0 || is_ascii(at(i - 1))) return !is_name(at(i - 1));
    return text::script_of(text::character_before(text_, i)) != text::Script::spaced;
  }

  // How far to look for the end of a span that may be of any length, as a tag with a picture in it is. That is all the
  // way, until so many such searches have been made that their cost would grow with the square of the text.
  size_t reach() const { return searched_in_vain_ < 8 * text_.size() ? text_.size() : longest_placeholder; }
  size_t in_vain(size_t bytes) const {
    searched_in_vain_ += bytes;
    return 0;
  }
  // What is found counts too, as the caller may have no use for it.
  size_t far_after(size_t i, std::string_view end) const {
    const size_t found = after(i, end, reach());
    in_vain((found > 0 ? found : text_.size()) - i);
    return found;
  }

  std::string_view text_;

 private:
  mutable size_t searched_in_vain_ = 0;
};

}  // namespace nmt::markup
