// The spellings of an enum, for flags, files and messages.
//
// Beside an enum, define `constexpr std::array<std::string_view, N> names_of(Enum)`, in the order of its values.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nmt::inline base {

template <class Enum>
concept Named = requires(Enum value) {
  names_of(value);
};

template <Named Enum>
constexpr std::string_view name_of(Enum value) {
  return names_of(value)[static_cast<size_t>(value)];
}

// Empty if no value is spelt so.
template <Named Enum>
constexpr std::optional<Enum> value_named(std::string_view name) {
  const auto names = names_of(Enum{});
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

// `first` is a further spelling to list before them, such as "auto".
template <Named Enum>
std::vector<std::string> all_names(std::string_view first = {}) {
  std::vector<std::string> names(first.empty() ? 0 : 1, std::string(first));
  for (const std::string_view name : names_of(Enum{})) names.emplace_back(name);
  return names;
}

}  // namespace nmt::inline base
