// JSON as a tree that keeps its layout. It may have comments, as Chrome allows.
#pragma once

#include "formats/app/string_file.h"

namespace nmt::formats {

// Each string is a node of text, and each other value is fixed. Null has no content.
StringNode parse_json_tree(std::string_view json, const std::string& name);

// In quotes. A character that the string `example` writes as an escape is written so too.
std::string json_string(std::string_view text, std::string_view example = "", bool only_ascii = false);

}  // namespace nmt::formats
