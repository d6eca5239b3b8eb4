// The kinds of augmentation, with their names and usual rates.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace nmt::corpus {

// In the order in which they act on a pair.
enum class Augmentation : uint8_t { words, copy, punctuation, typos, title, capitals };
constexpr std::array<std::string_view, 6> names_of(Augmentation /*any*/) {
  return {"words", "copy", "punctuation", "typos", "title", "capitals"};
}

// For each kind, the chance that it is tried on a pair.
struct AugmentRates {
  std::array<double, names_of(Augmentation{}).size()> rates{};

  // From items of NAME or NAME:RATE, where a later one beats an earlier. Throws UsageError.
  static AugmentRates parse(const std::vector<std::string>& items);

  double operator[](Augmentation kind) const { return rates[static_cast<size_t>(kind)]; }
  bool any() const { return *this != AugmentRates{}; }
  bool operator==(const AugmentRates&) const = default;
};

}  // namespace nmt::corpus
