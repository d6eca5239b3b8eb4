// What the cells of a column say about it.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace nmt::formats {

enum class ColumnKind : uint8_t {
  rare,    // filled in a tenth of the rows or fewer
  labels,  // numbers, ids, URLs or languages' codes
  codes,   // words that may be codes too: of two or three letters, or a few that are repeated
  words,   // single words, or a few phrases that are repeated
  phrases,
};

// Any bytes may be given.
ColumnKind kind_of_column(std::span<const std::string_view> cells);
inline ColumnKind kind_of_cell(std::string_view cell) { return kind_of_column({&cell, 1}); }
bool is_sentence(std::string_view cell);

}  // namespace nmt::formats
