// How pieces are spelt: the marks for word boundaries, and the pieces that stand for single bytes.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace nmt::tokenizer {

constexpr std::string_view word_start = "\u2581";    // SentencePiece's space
constexpr std::string_view continuation = "@@";      // ends a subword-nmt piece that does not end its word
constexpr std::string_view codes_word_end = "</w>";  // ends a word inside a codes file

enum class Marking : uint8_t { none, word_starts, continuations };

// Only the tokenizer of an imported model treats the two differently.
enum class Side : uint8_t { source, target };

constexpr std::string_view hex_digits = "0123456789ABCDEF";

// <0xNN>
inline std::array<char, 6> byte_piece(char byte) {
  return {'<', '0', 'x', hex_digits[(byte >> 4) & 15], hex_digits[byte & 15], '>'};
}

inline std::optional<char> byte_of_piece(std::string_view piece) {
  if (piece.size() != 6 || !piece.starts_with("<0x") || piece[5] != '>') return std::nullopt;
  const size_t high = hex_digits.find(piece[3]), low = hex_digits.find(piece[4]);
  if (high == std::string_view::npos || low == std::string_view::npos) return std::nullopt;
  return static_cast<char>(high << 4 | low);
}

inline bool is_continued(std::string_view piece) {
  return piece.size() > continuation.size() && piece.ends_with(continuation);
}

}  // namespace nmt::tokenizer
