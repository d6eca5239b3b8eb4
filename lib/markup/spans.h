// The scanner of plain text. It finds what a translation must leave as it is: placeholders, tags and addresses.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "text/words.h"

namespace nmt::markup {

enum class SpanKind : uint8_t {
  printf,    // %s, %2$-8.3f, %<PRIu64>, %(name)s, %%, and Qt's %1
  brace,     // {}, {0}, {name!r:>8}, {{name}}, and the escapes {{ and }}
  variable,  // $NAME, ${NAME}, $(NAME), %NAME%
  escape,    // \n, \r and \t, written with a backslash
  tag,       // <b>, </b>, <x id="1"/>, <!-- a comment -->
  entity,    // &amp; &#169;
  colour,    // a terminal's escape sequence
  url,
  email,
  path,    // /etc/fstab, ~/bin, src/main.c, C:\Users
  option,  // --all, --width=COLS, -v
  emoji,
  native,  // what only the format of the text knows to be a code
};

// Whether a program acts on such a span, so that a translation must not have one more than its source.
inline bool is_active(SpanKind kind) { return kind <= SpanKind::colour; }

struct Span : text::Range {
  SpanKind kind;
};

// What is known of a text.
struct ScanRules {
  // It is a format string, in which each of these begins a directive, however much that looks like prose.
  std::string_view directive_signs;
  // It is the prose of a document, whose parser has found the markup. So it has no accelerators and no Markdown.
  bool is_prose = false;
};

// Of valid UTF-8, from left to right. No two overlap.
std::vector<Span> find_spans(std::string_view text, const ScanRules& rules = {});

// Whether a span is a format that takes the next argument, so that it cannot change places with another.
bool is_unnumbered(std::string_view format);

// The entities with which the tokeniser of Moses writes punctuation.
bool is_moses_escape(std::string_view span);

}  // namespace nmt::markup
