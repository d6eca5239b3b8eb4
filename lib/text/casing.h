// Letter case as a language has it: Turkish keeps the dot of its i, and Greek capitals lose their accents.
#pragma once

#include <string>
#include <string_view>

namespace nmt::text {

// Of valid text. The language may be empty.
std::string to_lower_in(std::string_view language, std::string_view text);
std::string to_upper_in(std::string_view language, std::string_view text);

}  // namespace nmt::text
