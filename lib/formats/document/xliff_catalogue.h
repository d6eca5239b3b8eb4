// An XLIFF 1.2 or 2 file as a catalogue. Filled targets get the state that asks for review.
#pragma once

#include <memory>
#include <string>

#include "formats/document/catalogue.h"

namespace nmt::formats {

// `language`, which may be empty, is written where the file names no target language.
std::unique_ptr<Catalogue> open_xliff_catalogue(const std::string& path, const std::string& language);

}  // namespace nmt::formats
