// The files that are scored, as lists of sentences.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/corpus/place.h"

namespace nmt::score {

struct Document {
  std::string name;
  std::vector<std::string> lines;
  std::vector<formats::Place> places;  // of each line; none for a file without markup
};

enum class Content : uint8_t { source, translation, terms };

// Takes the sentences out of WMT's and IWSLT's markup, and refuses pairs and more than 1 GB. Terms are read as they
// are. "" or "-" is standard input.
Document read_document(const std::string& path, Content content = Content::translation);
// Gives all the same number of lines by dropping surplus blank ones at the end, and refuses any other difference.
void align_documents(const std::vector<Document*>& documents);

}  // namespace nmt::score
