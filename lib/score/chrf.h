// Corpus chrF2 (Popović 2015) with sacreBLEU's defaults: character n-grams up to 6, without white space.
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
  std::array<Order, 6> orders{};

  ChrfStats& operator+=(const ChrfStats& other);
};

// Against the reference that suits the hypothesis best.
ChrfStats chrf_stats(std::string_view hypothesis, std::span<const std::string_view> references);

// From 0 to 100.
double chrf_score(const ChrfStats& stats);

}  // namespace nmt::score
