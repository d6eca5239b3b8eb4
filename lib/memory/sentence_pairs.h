// The sentences of a paragraph, each with its translation.
#pragma once

#include <array>
#include <string_view>
#include <vector>

namespace nmt::memory {

// Of valid texts. None if the source is one sentence or over twenty, or if the two sides do not plainly go together in
// their order.
std::vector<std::array<std::string_view, 2>> sentence_pairs(std::string_view source, std::string_view target);

}  // namespace nmt::memory
