// The blocks and spans of Markdown as md4c finds them, each with its place in the text.
#pragma once

#include <string>
#include <vector>

#include "markup/segment.h"

namespace nmt::formats {

struct MarkdownEvent {
  enum class Kind : uint8_t {
    block_begin,
    block_end,  // neither has a range
    text,
    character,  // an escape or an entity
    soft_break,
    hard_break,  // with the indentation and quote marks of the next line, as a soft one is
    code,        // a span, an autolink, or a masked value
    statement,   // masked too, but no words may move past it
    html,
    open,
    close,  // with the rest of a link
    lost,   // the places in this block could not be found
  };
  enum class Type : uint8_t { other, heading, html_block, emphasis, link, image, autolink, masked };

  Kind kind;
  Type type = Type::other;
  text::Range range;
  std::string text;  // that a character or code shows; a link's title; for a block, a name
  // Of a link's `close`. The first two are in its definition if it has one, and empty if they are unknown.
  text::Range address, title, label;
};

struct ParsedMarkdown {
  std::vector<MarkdownEvent> events;
  std::string html;  // the text, with spaces for the quote marks within its HTML
};

// Of the text from `begin` on.
ParsedMarkdown parse_markdown(std::string_view markdown, size_t begin = 0);

// With a space for each line end, and for the indentation and quote marks after it.
std::string unwrapped(std::string_view markdown);

}  // namespace nmt::formats
