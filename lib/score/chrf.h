// Corpus chrF2 (Popović 2015) with sacreBLEU's defaults: character n-grams up to 6, without white space.
// With n-grams of words too, it is chrF+ or chrF++ (Popović 2017).
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace nmt::score {

// Counts that add up over sentences.
struct ChrfStats {
  struct Order {
    int64_t hypothesis = 0, reference = 0, matches = 0;
  };
  static constexpr size_t character_orders = 6, most_word_orders = 2;
  std::array<Order, character_orders + most_word_orders> orders{};

  ChrfStats& operator+=(const ChrfStats& other);
};

// Against the reference that suits the hypothesis best.
ChrfStats chrf_stats(std::string_view hypothesis, std::span<const std::string_view> references, size_t word_orders = 0);

// From 0 to 100.
double chrf_score(const ChrfStats& stats);

}  // namespace nmt::score
