// Reads the pairs of a TSV or CSV file.
#pragma once

#include "text/records.h"

namespace nmt::text {

std::unique_ptr<RecordReader> open_table(std::unique_ptr<BlockReader> reader, const RecordOptions& options);

}  // namespace nmt::text
