// A gettext PO or POT file as a catalogue. Filled entries are marked fuzzy.
#pragma once

#include <memory>
#include <string>

#include "formats/document/catalogue.h"

namespace nmt::formats {

// `language`, which may be empty, completes a header that lacks its Language or its Plural-Forms.
std::unique_ptr<Catalogue> open_po_catalogue(const std::string& path, const std::string& language);

}  // namespace nmt::formats
