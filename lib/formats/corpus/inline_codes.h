// The text of a pair from TMX or XLIFF, with its inline codes masked, removed or kept.
#pragma once

#include <array>

#include "formats/corpus/records.h"
#include "formats/xml/xml_tree.h"

namespace nmt::formats {

struct PairText {
  std::array<std::string, 2> sides;
  uint64_t masked = 0, removed = 0;  // codes
};

// Either element may be null.
PairText text_of_pair(const std::array<const XmlNode*, 2>& elements, Tags tags);

}  // namespace nmt::formats
