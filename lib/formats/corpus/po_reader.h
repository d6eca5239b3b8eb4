// Reads the pairs of a gettext PO catalogue.
#pragma once

#include "formats/corpus/records.h"

namespace nmt::formats {

std::unique_ptr<RecordReader> open_po(std::unique_ptr<text::BlockReader> reader);

}  // namespace nmt::formats
