// An XLIFF 1.2 or 2 file as a document. Filled targets get the state that asks for review.
#pragma once

#include "formats/document/document.h"

namespace nmt::formats {

std::unique_ptr<Document> open_xliff_document(const std::string& path, const std::string& earlier,
                                              const DocumentOptions& options);

}  // namespace nmt::formats
