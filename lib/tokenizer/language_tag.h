// The tags that tell a multilingual model which language to write: <2de>, and Marian's >>de<<.
#pragma once

#include <algorithm>
#include <string_view>

namespace nmt::tokenizer {

// The tag that the text begins with, or nothing. Its code is a letter, and then letters, digits, - and _.
inline std::string_view language_tag_at(std::string_view text) {
  constexpr size_t longest_code = 32;
  const auto is_letter = [](char byte) { return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z'; };
  const auto is_in_code = [&](char byte) {
    return is_letter(byte) || (byte >= '0' && byte <= '9') || byte == '-' || byte == '_';
  };
  const std::string_view close = text.starts_with("<2") ? ">" : text.starts_with(">>") ? "<<" : "";
  if (close.empty() || text.size() < 3 || !is_letter(text[2])) return {};
  const std::string_view rest = text.substr(2, longest_code);
  const size_t end = 2 + (std::ranges::find_if_not(rest, is_in_code) - rest.begin());
  return text.substr(end).starts_with(close) ? text.substr(0, end + close.size()) : std::string_view();
}

}  // namespace nmt::tokenizer
