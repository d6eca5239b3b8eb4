// Reads the pairs of a TMX translation memory.
#pragma once

#include "text/records.h"

namespace nmt::text {

std::unique_ptr<RecordReader> open_tmx(std::unique_ptr<BlockReader> reader, const RecordOptions& options);

}  // namespace nmt::text
