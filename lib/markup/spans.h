// The scanner of plain text. It finds what a translation must leave as it is: placeholders, tags and addresses.
#pragma once

#include <cstdint>
#include <string>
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
  notation,  // see notation.h
  skeleton,  // see message.h
  native,    // what only the format of the text knows to be a code
};

// What a code is to the sentence round it.
enum class Role : uint8_t {
  value,       // stands for a word, as %s and an address do
  open,        // with `close`, encloses words. Pairs nest
  close,       //
  edge,        // one end of a pair whose other end is in another segment
  single,      // a tag on its own: a value if it has a word's place, and else a marker
  marker,      // stands between words
  line_break,  // ends a sentence, unless it only wraps one
  boundary,    // ends a sentence, as <p> does
};

// Whether a program acts on such a span, so that a translation must not have one more than its source.
inline bool is_active(SpanKind kind) { return kind <= SpanKind::colour; }

struct Span : text::Range {
  SpanKind kind;
  Role role = Role::value;  // of notation
};

// What is known of a text.
struct ScanRules {
  // It is a format string, in which each of these begins a directive, however much that looks like prose.
  std::string_view directive_signs;
  // It is the prose of a document, whose parser has found the markup. So it has no accelerators and no Markdown.
  bool is_prose = false;
};

// Of valid UTF-8, from left to right. No two overlap. They have no kind after `emoji`.
std::vector<Span> find_spans(std::string_view text);
// The same with notation, and with native spans for the directives.
std::vector<Span> find_all_spans(std::string_view text, const ScanRules& rules);

// In lower case.
std::string tag_name(std::string_view tag);

// Whether a span is a format that takes the next argument, so that it cannot change places with another.
bool is_unnumbered(std::string_view format);

// The entities with which the tokeniser of Moses writes punctuation.
bool is_moses_escape(std::string_view span);

}  // namespace nmt::markup
