// What std::string_view lacks in C++20. The texts may be any bytes.
#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace nmt::inline base {

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
inline bool contains(std::string_view text, char byte) { return text.find(byte) != std::string_view::npos; }
// Each word of the list has a space on both sides.
inline bool lists(std::string_view list, std::string_view word) {
  return contains(list, " " + std::string(word) + " ");
}

// Without any of these bytes at its start, or at its end.
inline std::string_view strip_front(std::string_view text, std::string_view bytes) {
  return text.substr(std::min(text.find_first_not_of(bytes), text.size()));
}
inline std::string_view strip_back(std::string_view text, std::string_view bytes) {
  return text.substr(0, text.find_last_not_of(bytes) + 1);
}

// Nothing unless the whole text is a number that fits the type. An integer's base may be given.
template <class Number>
std::optional<Number> to_number(std::string_view text, auto... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

}  // namespace nmt::inline base
