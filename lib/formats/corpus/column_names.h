// What the name of a column in a header row says about it.
#pragma once

#include <cstdint>
#include <string_view>

namespace nmt::formats {

enum class ColumnRole : uint8_t { unknown, source, target, language };

// Any bytes may be given. Case and outer spaces are ignored, here and below.
ColumnRole role_of_column(std::string_view name);
inline bool is_known_column_name(std::string_view name) { return role_of_column(name) != ColumnRole::unknown; }
// The two letters of the language that it names, or "".
std::string_view language_of_column(std::string_view name);
// translation.en is also en.
bool is_same_column_name(std::string_view name, std::string_view wanted);
// Whether the name is this language's code, a variety of it, or its English name.
bool names_language(std::string_view name, std::string_view code);

}  // namespace nmt::formats
