#include "score/bleu.h"

#include <algorithm>
#include <cmath>

#include "score/ngrams.h"

namespace nmt::score {
namespace {

double bleu_up_to(const BleuStats& stats, size_t orders) {
  const std::array<double, BleuStats::orders> precisions = bleu_precisions(stats);
  double product = 1;
  for (size_t i = 0; i < orders; ++i) product *= precisions[i];
  return brevity_penalty(stats) * std::pow(product, 1 / static_cast<double>(orders));
}

}  // namespace

BleuStats bleu_stats(std::string_view hypothesis, std::string_view reference) {
  return bleu_stats(hypothesis, {&reference, 1}, {});
}

BleuStats bleu_stats(std::string_view hypothesis, std::span<const std::string_view> references,
                     const TokenOptions& options) {
  text::StringTable numbers(64);
  const std::u32string given = numbered(score_tokens(hypothesis, options), numbers);
  const int64_t length = count_ngrams(given, 1);
  std::vector<std::u32string> wanted;
  std::pair<int64_t, int64_t> closest{INT64_MAX, 0};  // distance, then length: the shorter wins a tie
  for (const std::string_view reference : references) {
    wanted.push_back(numbered(score_tokens(reference, options), numbers));
    const int64_t reference_length = count_ngrams(wanted.back(), 1);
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

double bleu_score(const BleuStats& stats) { return bleu_up_to(stats, BleuStats::orders); }

double sentence_bleu(const BleuStats& stats) {
  return bleu_up_to(stats, std::clamp<size_t>(stats.hypothesis_length(), 1, BleuStats::orders));
}

}  // namespace nmt::score
