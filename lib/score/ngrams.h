// Counting the n-grams that a hypothesis shares with its references.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "text/string_table.h"

namespace nmt::score {

// Each word becomes one character: its number in the table.
inline std::u32string numbered(std::span<const std::string> words, text::StringTable& numbers) {
  std::u32string sentence;
  for (const std::string& word : words) sentence += static_cast<char32_t>(numbers.add(word));
  return sentence;
}

inline int64_t count_ngrams(const std::u32string& text, size_t order) {
  return text.size() < order ? 0 : static_cast<int64_t>(text.size() - order + 1);
}

// Each n-gram matches at most as often as it occurs in any one reference.
int64_t count_matches(const std::u32string& hypothesis, std::span<const std::u32string> references, size_t order);

}  // namespace nmt::score
