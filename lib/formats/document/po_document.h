// A gettext PO or POT file as a document. Filled entries are marked fuzzy.
#pragma once

#include "formats/document/document.h"

namespace nmt::formats {

std::unique_ptr<Document> open_po_document(const std::string& path, const std::string& earlier,
                                           const DocumentOptions& options);

}  // namespace nmt::formats
