// Corpus BLEU (Papineni et al. 2002) with sacreBLEU's defaults: 4-grams, `exp` smoothing, closest reference length.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "score/tokenize.h"

namespace nmt::score {

// Counts that add up over sentences.
struct BleuStats {
  static constexpr size_t orders = 4;
  // The hypothesis length, the reference length, the matches of each order, and the n-grams of each order.
  std::array<int64_t, 2 + 2 * orders> counts{};

  int64_t hypothesis_length() const { return counts[0]; }
  int64_t reference_length() const { return counts[1]; }
  int64_t matches(size_t order) const { return counts[1 + order]; }
  int64_t ngrams(size_t order) const { return counts[1 + orders + order]; }

  BleuStats& operator+=(const BleuStats& other) {
    for (size_t i = 0; i < counts.size(); ++i) counts[i] += other.counts[i];
    return *this;
  }
};

// The texts are valid UTF-8, and there is at least one reference.
BleuStats bleu_stats(std::string_view hypothesis, std::string_view reference);
BleuStats bleu_stats(std::string_view hypothesis, std::span<const std::string_view> references,
                     const TokenOptions& options);

// From 0 to 100.
double bleu_score(const BleuStats& stats);
// For one sentence, it leaves out the orders that are longer than the hypothesis.
double sentence_bleu(const BleuStats& stats);
// In percent, smoothed.
std::array<double, BleuStats::orders> bleu_precisions(const BleuStats& stats);
double brevity_penalty(const BleuStats& stats);

}  // namespace nmt::score
