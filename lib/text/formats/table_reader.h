// Reads the pairs of a table.
#pragma once

#include "text/formats/rows.h"

namespace nmt::text {

std::unique_ptr<RecordReader> open_table(std::unique_ptr<RowReader> rows, const RecordOptions& options);

}  // namespace nmt::text
