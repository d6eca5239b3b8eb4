// Seeded text for property tests.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/random.h"

namespace nmt::test {

// Up to `most` of the parts, drawn at random.
inline std::string random_text(Random& random, const std::vector<std::string_view>& parts, size_t most) {
  std::string text;
  for (size_t count = random.below(most + 1); count > 0; --count) text += parts[random.below(parts.size())];
  return text;
}

// The bytes with a few of them changed, dropped or added.
inline std::string mutated(Random& random, std::string bytes) {
  for (size_t count = 1 + random.below(3); count > 0 && !bytes.empty(); --count) {
    const size_t at = random.below(bytes.size());
    const auto byte = static_cast<char>(random.below(256));
    switch (random.below(4)) {
      case 0: bytes.erase(at, 1); break;
      case 1: bytes.insert(at, 1, byte); break;
      default: bytes[at] = byte;
    }
  }
  return bytes;
}

}  // namespace nmt::test
