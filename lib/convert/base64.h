// Base64, in which tokenizer.json keeps SentencePiece's map of characters.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace nmt::convert {

constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

inline std::string to_base64(std::string_view bytes) {
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    uint32_t bits = 0;
    for (size_t i = at; i < at + 3; ++i)
      bits = bits << 8 | (i < bytes.size() ? static_cast<unsigned char>(bytes[i]) : 0);
    for (size_t i = 0; i < 4; ++i) text += at + i <= bytes.size() ? base64_digits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

// It passes over what is no digit.
inline std::string from_base64(std::string_view text) {
  std::string bytes;
  uint32_t bits = 0, count = 0;
  for (const char digit : text) {
    const size_t value = base64_digits.find(digit);
    if (value == std::string_view::npos) continue;
    bits = bits << 6 | static_cast<uint32_t>(value);
    if ((count += 6) >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

}  // namespace nmt::convert
