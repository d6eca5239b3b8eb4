// Hides from md4c what GitHub and site generators add to Markdown: footnotes, formulas, templates and the like.
#pragma once

#include <string>
#include <vector>

#include "markup/segment.h"

namespace nmt::formats {

struct MaskedMarkdown {
  std::string text;                       // as long as it was
  std::vector<markup::InlineCode> codes;  // values and boundaries, from left to right
};

// Each code becomes a word in braces, and a footnote's definition an item of a list, which is indented alike.
// The text before `begin` becomes blank lines.
MaskedMarkdown mask_markdown(std::string_view markdown, size_t begin);

}  // namespace nmt::formats
