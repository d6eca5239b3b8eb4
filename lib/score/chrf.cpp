#include "score/chrf.h"

#include "score/ngrams.h"
#include "score/tokenize.h"

namespace nmt::score {

ChrfStats& ChrfStats::operator+=(const ChrfStats& other) {
  for (size_t i = 0; i < orders.size(); ++i) {
    orders[i].hypothesis += other.orders[i].hypothesis;
    orders[i].reference += other.orders[i].reference;
    orders[i].matches += other.orders[i].matches;
  }
  return *this;
}

ChrfStats chrf_stats(std::string_view hypothesis, std::span<const std::string_view> references) {
  const std::u32string given = score_characters(hypothesis);
  ChrfStats best;
  double best_score = -1;
  for (const std::string_view reference : references) {
    const std::u32string wanted = score_characters(reference);
    ChrfStats stats;
    for (size_t order = 1; order <= std::min(stats.orders.size(), wanted.size()); ++order) {
      stats.orders[order - 1] = {count_ngrams(given, order), count_ngrams(wanted, order),
                                 count_matches(given, {&wanted, 1}, order)};
    }
    if (const double score = chrf_score(stats); score > best_score) {
      best_score = score;
      best = stats;
    }
  }
  return best;
}

double chrf_score(const ChrfStats& stats) {
  double precision = 0, recall = 0;
  int counted = 0;
  for (const ChrfStats::Order& order : stats.orders) {
    if (order.hypothesis == 0 || order.reference == 0) continue;
    precision += static_cast<double>(order.matches) / static_cast<double>(order.hypothesis);
    recall += static_cast<double>(order.matches) / static_cast<double>(order.reference);
    ++counted;
  }
  if (precision == 0) return 0;
  precision /= counted;
  recall /= counted;
  constexpr double beta_squared = 4;
  return 100 * ((1 + beta_squared) * precision * recall / (beta_squared * precision + recall));
}

}  // namespace nmt::score
