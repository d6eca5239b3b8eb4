// The settings in YAML or TOML with which a page for a site generator begins.
#pragma once

#include "formats/document/html/passages.h"

namespace nmt::formats {

// Adds the title, the description and the like, and sets any `lang` to `language` unless that is empty.
// Returns where the Markdown begins.
size_t read_front_matter(Passages& passages, const std::string& language);

// A string with its quotes, which YAML and TOML read alike.
std::string quote_setting(std::string_view text);

}  // namespace nmt::formats
