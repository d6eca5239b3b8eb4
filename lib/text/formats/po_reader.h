// Reads the pairs of a gettext PO catalogue.
#pragma once

#include "text/records.h"

namespace nmt::text {

std::unique_ptr<RecordReader> open_po(std::unique_ptr<BlockReader> reader);

}  // namespace nmt::text
