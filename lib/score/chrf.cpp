#include "score/chrf.h"

#include "score/ngrams.h"
#include "score/tokenize.h"

namespace nmt::score {
namespace {

void count_orders(const std::u32string& given, const std::u32string& wanted, std::span<ChrfStats::Order> orders) {
  for (size_t order = 1; order <= std::min(orders.size(), wanted.size()); ++order) {
    orders[order - 1] = {count_ngrams(given, order), count_ngrams(wanted, order),
                         count_matches(given, {&wanted, 1}, order)};
  }
}

}  // namespace

ChrfStats& ChrfStats::operator+=(const ChrfStats& other) {
  for (size_t i = 0; i < orders.size(); ++i) {
    orders[i].hypothesis += other.orders[i].hypothesis;
    orders[i].reference += other.orders[i].reference;
    orders[i].matches += other.orders[i].matches;
  }
  return *this;
}

ChrfStats chrf_stats(std::string_view hypothesis, std::span<const std::string_view> references, size_t word_orders) {
  text::StringTable numbers(64);
  const auto words = [&](std::string_view text) { return word_orders > 0 ? numbered(chrf_words(text), numbers) : U""; };
  const std::u32string given = score_characters(hypothesis), given_words = words(hypothesis);
  ChrfStats best;
  double best_score = -1;
  for (const std::string_view reference : references) {
    ChrfStats stats;
    const std::span orders(stats.orders);
    count_orders(given, score_characters(reference), orders.first(ChrfStats::character_orders));
    count_orders(given_words, words(reference), orders.subspan(ChrfStats::character_orders, word_orders));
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
