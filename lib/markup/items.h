// A segment as a row of items: words, signs, spaces and codes, each with what it is to a model.
#pragma once

#include "markup/segment.h"
#include "text/unicode.h"

namespace nmt::markup {

// A stretch of the text, all of one kind. A wall is copied, and ends a sentence.
struct Item : text::Range {
  enum Kind : uint8_t { prose, space, literal, mark, wall };

  Kind kind;
  const InlineCode* code = nullptr;
  int partner = -1;           // the item of the tag that it opens or closes
  bool is_appendage = false;  // tags round a number that hangs on a word, as in m<sup>2</sup>, with that number

  bool is(SpanKind syntax) const { return code != nullptr && code->syntax == syntax; }
};

inline bool is_gap(char32_t code) { return text::is_space(code) || text::is_control(code); }

// Of the text from a byte on, before which it has no codes. They point into the segment.
std::vector<Item> items_of(const Segment& segment, size_t from);

}  // namespace nmt::markup
