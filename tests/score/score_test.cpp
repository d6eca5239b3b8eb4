#include <cmath>

#include "score/evaluation.h"
#include "support/helpers.h"

using namespace nmt;
using namespace nmt::score;
using doctest::Approx;

namespace {

bool has_tokens(std::string_view text, const TokenOptions& options, std::string_view expected) {
  std::string joined;
  for (const std::string& token : score_tokens(text, options)) joined += (joined.empty() ? "" : " ") + token;
  return joined == expected;
}

}  // namespace

TEST_CASE("13a splits punctuation, but not inside numbers or words") {
  CHECK(has_tokens("It's $1,000.50 (e.g. 3-4), well-known&amp;good.", {},
                   "It's $ 1,000.50 ( e . g . 3 - 4 ) , well-known & good ."));
  CHECK(has_tokens("Ä\u00A0b-c - d", {.lowercase = true, .compound_split = true}, "ä b ##AT##-##AT## c - d"));
  CHECK(has_tokens("我爱Go。", {.tokens = ScoreTokens::chinese}, "我 爱 Go 。"));
  CHECK(has_tokens("a, bc", {.tokens = ScoreTokens::characters}, "a , b c"));
}

TEST_CASE("BLEU follows its formula, with clipping, smoothing and the brevity penalty") {
  const BleuStats stats = bleu_stats("the the cat sat down", "the cat sat on a mat");
  CHECK(stats.counts == decltype(stats.counts){5, 6, 3, 2, 1, 0, 5, 4, 3, 2});
  CHECK(bleu_score(stats) == Approx(100 * std::exp(1 - 6.0 / 5) * std::pow(3.0 / 5 * 2 / 4 * 1 / 3 * 0.5 / 2, 0.25)));
  CHECK(bleu_score(bleu_stats("a b c d", "a b c d")) == 100);
  CHECK(bleu_score(bleu_stats("w x y z", "a b c d")) == 0);
  CHECK(bleu_score(bleu_stats("", "a")) == 0);
  CHECK(bleu_score({}) == 0);
}

TEST_CASE("of several references BLEU takes the greatest count and the closest length, the shorter on a tie") {
  const std::vector<std::string_view> references{"a a b x y", "a c c"};
  const BleuStats stats = bleu_stats("a a a c", references, {});
  CHECK(stats.matches(1) == 3);
  CHECK(stats.reference_length() == 3);
}

TEST_CASE("chrF averages over the orders that both sides have, and takes the best reference") {
  const std::vector<std::string_view> references{"xyz", "a bc"};
  const double precision = 1, recall = (2.0 / 3 + 1.0 / 2) / 2;
  CHECK(chrf_score(chrf_stats("ab", references)) == Approx(100 * 5 * precision * recall / (4 * precision + recall)));
  CHECK(chrf_score(chrf_stats("", references)) == 0);
}

TEST_CASE("the bootstrap finds a steady difference, and none between equal systems") {
  Document reference, worse;
  for (int i = 0; i < 40; ++i) {
    reference.lines.push_back("one two three four five " + std::to_string(i));
    worse.lines.push_back(i % 2 == 0 ? reference.lines.back() : "one two six");
  }
  const auto good = score_lines(reference, {reference}, {}, 1), bad = score_lines(worse, {reference}, {}, 3);
  CHECK(compare_systems(good, bad).bleu.p < 0.01);
  CHECK(compare_systems(bad, good).chrf.p < 0.01);
  CHECK(compare_systems(bad, bad).bleu.p == 1);
  const double seen = 100 - bleu_score(sum_of(bad).bleu);
  const Difference difference = compare_systems(good, bad).bleu;
  CHECK((0 < difference.low && difference.low < seen && seen < difference.high));
}
