// Opens a file that is to be translated as what it is.
#pragma once

#include <memory>
#include <string>

#include "formats/document/catalogue.h"

namespace nmt::formats {

// Null for plain text, which standard input always is. Refuses any other kind of file, which it knows by the ending of
// its name or by how it begins, and an output whose name promises another format. `language` is the target's, or empty.
std::unique_ptr<Catalogue> open_if_catalogue(const std::string& path, const std::string& language = "",
                                             const std::string& output_path = "");

}  // namespace nmt::formats
