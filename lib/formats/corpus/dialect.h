// Works out how a table that is stored as text parts and quotes its cells.
#pragma once

#include <string>
#include <string_view>

#include "formats/corpus/records.h"
#include "formats/corpus/row_parser.h"

namespace nmt::formats {

// `sample` is whole lines. Refuses what is ambiguous.
Dialect find_dialect(std::string_view sample, const std::string& name, const RecordOptions& options);

}  // namespace nmt::formats
