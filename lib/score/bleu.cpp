#include "score/bleu.h"

#include <cmath>

#include "score/ngrams.h"
#include "text/string_table.h"

namespace nmt::score {

BleuStats bleu_stats(std::string_view hypothesis, std::string_view reference) {
  return bleu_stats(hypothesis, {&reference, 1}, {});
}

BleuStats bleu_stats(std::string_view hypothesis, std::span<const std::string_view> references,
                     const TokenOptions& options) {
  text::StringTable numbers(64);
  const auto numbered = [&](std::string_view text) {
    std::u32string sentence;
    for (const std::string& token : score_tokens(text, options)) sentence += static_cast<char32_t>(numbers.add(token));
    return sentence;
  };
  const std::u32string given = numbered(hypothesis);
  const int64_t length = count_ngrams(given, 1);
  std::vector<std::u32string> wanted;
  std::pair<int64_t, int64_t> closest{INT64_MAX, 0};  // distance, then length: the shorter wins a tie
  for (const std::string_view reference : references) {
    const int64_t reference_length = count_ngrams(wanted.emplace_back(numbered(reference)), 1);
    closest = std::min(closest, {std::abs(reference_length - length), reference_length});
  }
  BleuStats stats{{length, closest.second}};
  for (size_t order = 1; order <= BleuStats::orders; ++order) {
    stats.counts[1 + order] = count_matches(given, wanted, order);
    stats.counts[1 + BleuStats::orders + order] = count_ngrams(given, order);
  }
  return stats;
}

std::array<double, BleuStats::orders> bleu_precisions(const BleuStats& stats) {
  std::array<double, BleuStats::orders> precisions{};
  double stand_in = 1;  // for no matches; halved each time that it is needed
  for (size_t order = 1; order <= BleuStats::orders && stats.matches(1) > 0 && stats.ngrams(order) > 0; ++order) {
    if (stats.matches(order) == 0) stand_in /= 2;
    const double matches = stats.matches(order) == 0 ? stand_in : static_cast<double>(stats.matches(order));
    precisions[order - 1] = 100 * matches / static_cast<double>(stats.ngrams(order));
  }
  return precisions;
}

double brevity_penalty(const BleuStats& stats) {
  if (stats.hypothesis_length() >= stats.reference_length()) return 1;
  if (stats.hypothesis_length() == 0) return 0;
  return std::exp(1 - static_cast<double>(stats.reference_length()) / static_cast<double>(stats.hypothesis_length()));
}

double bleu_score(const BleuStats& stats) {
  double product = 1;
  for (const double precision : bleu_precisions(stats)) product *= precision;
  return brevity_penalty(stats) * std::pow(product, 1.0 / BleuStats::orders);
}

}  // namespace nmt::score
