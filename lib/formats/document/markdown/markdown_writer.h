// Writes a translation as Markdown, such that its text stays text and its markup stays markup.
#pragma once

#include "formats/document/html/passages.h"

namespace nmt::formats {

// For a passage of Markdown in this file. False if no way of writing it has the structure of the source.
bool escape_markdown(std::string_view file, const Passage& passage, std::vector<Passage::Chunk>& translation);

// For one between any quotes, or parentheses.
std::string escape_link_title(std::string_view text);

}  // namespace nmt::formats
