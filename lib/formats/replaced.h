#pragma once

#include <string>
#include <string_view>

namespace nmt::formats {

// Each `old`, which is not empty, from left to right.
inline std::string replaced(std::string_view text, std::string_view old, std::string_view with) {
  std::string result;
  for (size_t at = 0; (at = text.find(old)) != std::string_view::npos; text.remove_prefix(at + old.size()))
    result.append(text.substr(0, at)).append(with);
  return result.append(text);
}

}  // namespace nmt::formats
