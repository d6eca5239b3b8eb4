// Works out from the first rows of a table where its header is, and which two columns hold the pairs.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "formats/corpus/row_languages.h"

namespace nmt::formats {

struct TableLayout {
  // A row has a stray delimiter if it is wider than `width`, and fills a cell beyond `filled`.
  size_t width = 2, filled = 2;
  std::array<size_t, 2> columns{0, 1};
  uint64_t header_line = 0;           // any title stands above it
  std::array<std::string, 2> header;  // of the two columns; empty if there is none
  std::vector<Diagnostic> assumptions;
  RowLanguages languages;
};

// `sample` is the rows that `table` has given. Refuses what is ambiguous.
TableLayout find_layout(std::span<const Row> sample, const RowReader& table, const RecordOptions& options);

}  // namespace nmt::formats
