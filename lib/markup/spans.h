// Finds the parts of a text that a translation must leave as they are: placeholders, tags, addresses and numbers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace nmt::markup {

enum class SpanKind : uint8_t {
  printf,    // %s, %2$-8.3f, %<PRIu64>, %(name)s, %%, and Qt's %1
  brace,     // {}, {0}, {name!r:>8}, {{name}}, and the escapes {{ and }}
  variable,  // $NAME, ${NAME}, $(NAME), %NAME%
  escape,    // \n, \r and \t, written with a backslash
  tag,       // <b>, </b>, <x id="1"/>, <!-- a comment -->
  entity,    // &amp; &#169;
  url,
  email,
  path,    // /etc/fstab, ~/bin, src/main.c, C:\Users
  option,  // --all, --width=COLS, -v
  emoji,
  number,  // 12, 1,234.56, A380. Only its digits must survive
};

struct Span {
  size_t begin, end;  // bytes
  SpanKind kind;

  std::string_view in(std::string_view text) const { return text.substr(begin, end - begin); }
};

// Of valid UTF-8, from left to right. No two overlap.
std::vector<Span> find_spans(std::string_view text);

// Whether a span is a printf format that takes the next argument, so that it cannot change places with another.
bool is_unnumbered(std::string_view format);
std::string digits_of(std::string_view number);

// Whether a translation has the spans of its source, each as often and no others, with unnumbered formats in their
// order. Numbers are left out of this.
bool has_same_spans(std::string_view source, std::string_view translation);

}  // namespace nmt::markup
