// Works out from the start of a table how it is written, and which two columns hold the pairs.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "text/formats/row_parser.h"
#include "text/records.h"

namespace nmt::text {

struct TableLayout {
  Dialect dialect;
  size_t width = 2;  // a row with more cells has a stray delimiter
  std::array<size_t, 2> columns{0, 1};
  uint64_t lines_to_skip = 0;         // the header, and any title above it
  std::array<std::string, 2> header;  // of the two columns; empty if there is none
  std::vector<std::string> assumptions;
};

// `sample` is whole lines. Refuses what is ambiguous.
TableLayout find_layout(std::string_view sample, const std::string& name, const RecordOptions& options);

}  // namespace nmt::text
