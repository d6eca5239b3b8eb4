// Reads the pairs of a table.
#pragma once

#include "formats/corpus/rows.h"

namespace nmt::formats {

std::unique_ptr<RecordReader> open_table(std::unique_ptr<RowReader> rows, const RecordOptions& options);

}  // namespace nmt::formats
