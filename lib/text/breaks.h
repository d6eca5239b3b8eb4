// Where Unicode's own rules let a sentence or a line end.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace nmt::text {

enum class Break : uint8_t { sentence, line };

// The offsets within the text, rising; its end is not among them.
std::vector<size_t> unicode_breaks(std::string_view text, Break kind);

}  // namespace nmt::text
