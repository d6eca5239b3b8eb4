// The tags that tell a multilingual model which language to write: <2de>, and Marian's >>de<<.
#pragma once

#include <algorithm>
#include <cctype>
#include <string_view>

namespace nmt::text {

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

// Whether a code such as en-US or EN_us is `wanted` or a variety of it.
inline bool matches_language(std::string_view code, std::string_view wanted) {
  const auto plain = [](char byte) { return byte == '_' ? '-' : std::tolower(static_cast<unsigned char>(byte)); };
  if (code.size() < wanted.size() || (code.size() > wanted.size() && plain(code[wanted.size()]) != '-')) return false;
  return std::equal(wanted.begin(), wanted.end(), code.begin(), [&](char a, char b) { return plain(a) == plain(b); });
}

}  // namespace nmt::text
