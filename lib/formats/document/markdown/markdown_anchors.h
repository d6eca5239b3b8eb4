// The names by which links reach the headings of a Markdown file, which change with their words.
#pragma once

#include "formats/document/markdown/markdown_events.h"

namespace nmt::formats {

// Of each heading in turn, as GitHub makes them.
std::vector<std::string> heading_anchors(const ParsedMarkdown& markdown);

// The anchor in the same file that an address such as #Caf%C3%A9 names, in lower case; or nothing.
std::string anchor_of(std::string_view address);

}  // namespace nmt::formats
