// Finding bytes in text sixteen at a time, and walking over its lines, fields and words.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace nmt::text {

// Signed, so the bytes of non-ASCII characters are negative. A comparison gives -1 or 0 in each lane.
using Bytes16 = signed char __attribute__((vector_size(16)));

inline Bytes16 load16(const char* from) {
  Bytes16 bytes;
  std::memcpy(&bytes, from, sizeof bytes);
  return bytes;
}

// Bit i is set if lane i is negative.
inline uint32_t lane_bits(Bytes16 lanes) {
#ifdef __SSE2__
  return static_cast<uint32_t>(_mm_movemask_epi8(std::bit_cast<__m128i>(lanes)));
#else
  const auto halves = std::bit_cast<std::array<uint64_t, 2>>(lanes);
  const auto gather = [](uint64_t half) { return ((half & 0x8080808080808080) * 0x0002040810204081) >> 56; };
  return static_cast<uint32_t>(gather(halves[0]) | gather(halves[1]) << 8);
#endif
}

// The first `size` bytes at a padded address as `Count` words, the rest being zero. `size` is at most 8 * Count.
template <size_t Count>
std::array<uint64_t, Count> load_prefix(const char* padded, size_t size) {
  static constexpr auto masks = [] {
    std::array<unsigned char, 16 * Count> bytes{};
    for (size_t i = 0; i < 8 * Count; ++i) bytes[i] = 0xFF;
    return bytes;
  }();
  std::array<uint64_t, Count> words;
#pragma GCC unroll 4
  for (size_t i = 0; i < Count; ++i) {
    uint64_t word, mask;
    std::memcpy(&word, padded + 8 * i, 8);
    std::memcpy(&mask, masks.data() + 8 * Count - size + 8 * i, 8);
    words[i] = word & mask;
  }
  return words;
}

// A quick hash of two words, for tables in memory.
inline uint64_t hash_words(uint64_t first, uint64_t second) {
  const __uint128_t product = static_cast<__uint128_t>(first ^ 0x9E3779B97F4A7CF5) * (second ^ 0xBF58476D1CE4E5F9);
  return (static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64)) * 0x94D049BB133111EB;
}

// Bit i is set if byte i of the 64 at a padded address is a space, tab or LF.
inline uint64_t find_separators(const char* padded) {
  uint64_t found = 0;
#pragma GCC unroll 4
  for (int part = 0; part < 4; ++part) {
    const Bytes16 bytes = load16(padded + 16 * part);
    found |= uint64_t{lane_bits((bytes == ' ') | (bytes == '\t') | (bytes == '\n'))} << (16 * part);
  }
  return found;
}

// Calls visit(word, separator) for each space, tab and LF of a padded text, with the maybe empty word before it.
// foresee(word) is called some dozens of words earlier, so that it can start to fetch what the visit will look up.
template <class Foresee, class Visit>
[[gnu::flatten]] void for_each_word(std::string_view padded, Foresee foresee, Visit visit) {
  constexpr size_t batch = 64;
  std::array<const char*, 2 * batch + 1> starts{padded.data()};  // of each word, and of the next batch
  for (size_t at = 0; at < padded.size();) {
    size_t count = 0;
    for (; at < padded.size() && count < batch; at += 64) {
      uint64_t found = find_separators(padded.data() + at);
      if (padded.size() - at < 64) found &= (uint64_t{1} << (padded.size() - at)) - 1;
      for (; found != 0; found &= found - 1) starts[++count] = padded.data() + at + std::countr_zero(found) + 1;
    }
    for (size_t i = 0; i < count; ++i) foresee(std::string_view(starts[i], starts[i + 1] - 1));
    for (size_t i = 0; i < count; ++i) visit(std::string_view(starts[i], starts[i + 1] - 1), starts[i + 1][-1]);
    starts[0] = starts[count];
  }
}

// Removes the text up to and including the first `separator`, or all of it, and returns what came before.
inline std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(part.size() < text.size() ? part.size() + 1 : part.size());
  return part;
}

// Calls visit(token) for each run of bytes between spaces.
template <class Visit>
void for_each_token(std::string_view text, Visit visit) {
  while (!text.empty()) {
    const std::string_view token = take_until(text, ' ');
    if (!token.empty()) visit(token);
  }
}

// Calls visit(field, separator) for each field of whole lines. The separator is a tab or LF.
template <class Visit>
void for_each_field(std::string_view lines, Visit visit) {
  while (!lines.empty()) {
    std::string_view line = take_until(lines, '\n');
    while (line.find('\t') != std::string_view::npos) visit(take_until(line, '\t'), '\t');
    visit(line, '\n');
  }
}

}  // namespace nmt::text
