// Finds the tokens, such as <2de>, that stay whole wherever they stand in a text.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "text/string_table.h"

namespace nmt::tokenizer {

class ReservedTokens {
 public:
  static constexpr size_t max_bytes = 256;

  // The token is not empty.
  void add(std::string_view token) {
    tokens_.add(token);
    size_t& longest = longest_[static_cast<unsigned char>(token[0])];
    longest = std::max(longest, token.size());
  }

  // The length of the longest token that a text, which is not empty, begins with; or 0.
  size_t match(std::string_view text) const {
    size_t size = std::min(longest_[static_cast<unsigned char>(text[0])], text.size());
    while (size > 0 && tokens_.find(text.substr(0, size)) == text::StringTable::absent) --size;
    return size;
  }

 private:
  text::StringTable tokens_;
  std::array<size_t, 256> longest_{};  // by first byte
};

}  // namespace nmt::tokenizer
