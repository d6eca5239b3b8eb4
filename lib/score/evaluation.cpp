#include "score/evaluation.h"

#include <algorithm>
#include <cmath>

#include "base/diagnostics.h"
#include "base/error.h"
#include "base/names.h"
#include "base/random.h"
#include "base/stages.h"
#include "base/strings.h"
#include "base/version.h"
#include "text/unicode.h"

namespace nmt::score {
namespace {

// Resampled differences vary about the one seen. Moved to zero, they show what chance alone gives.
Difference judge_difference(std::vector<double> differences, double seen) {
  double mean = 0;
  for (const double difference : differences) mean += difference / static_cast<double>(differences.size());
  const auto as_great = std::count_if(differences.begin(), differences.end(),
                                      [&](double difference) { return std::abs(difference - mean) >= std::abs(seen); });
  std::sort(differences.begin(), differences.end());
  const size_t tail = differences.size() / 40;
  return {.p = static_cast<double>(as_great + 1) / static_cast<double>(differences.size() + 1),
          .low = differences[tail],
          .high = differences[differences.size() - 1 - tail]};
}

}  // namespace

void warn_if_processed(const Document& document, const TokenOptions& options) {
  size_t segmented = 0, tokenised = 0, decomposed = 0;
  for (const std::string& line : document.lines) {
    segmented += contains(line, "@@ ") || line.starts_with("\u2581");
    tokenised += line.ends_with(" .") || contains(line, " , ");
    decomposed += text::compose_accents(line) != line;
  }
  if (20 * segmented > document.lines.size()) {
    warn("{} looks segmented into subwords; join them with nmt-bpe decode before scoring", document.name);
  } else if (4 * tokenised > document.lines.size() && options.tokens != ScoreTokens::none) {
    warn(tokenised_text, "{} looks tokenised, so its score cannot be compared with scores of raw text", document.name);
  } else if (20 * decomposed > document.lines.size()) {
    warn("{} has accents as separate characters, which match only their like; convert it with uconv -x nfc",
         document.name);
  } else if (options.tokens == ScoreTokens::mteval_13a) {
    if (const ScoreTokens suitable = suitable_tokens(document.lines); suitable != options.tokens) {
      warn(unspaced_text, "{} has few spaces between its words, so the tokens '{}' would suit it", document.name,
           name_of(suitable));
    }
  }
}

ScoreStats& ScoreStats::operator+=(const ScoreStats& other) {
  bleu += other.bleu;
  chrf += other.chrf;
  return *this;
}

std::vector<ScoreStats> score_lines(const Document& hypotheses, const std::vector<Document>& references,
                                    const TokenOptions& options, int threads) {
  constexpr size_t batch = 64;
  std::vector<ScoreStats> stats(hypotheses.lines.size());
  std::vector<size_t> starts(threads);
  size_t next = 0;
  const auto take = [&](int worker) {
    starts[worker] = std::exchange(next, next + batch);
    return starts[worker] < stats.size();
  };
  const auto score = [&](int worker) {
    std::vector<std::string_view> wanted(references.size());
    for (size_t line = starts[worker]; line < std::min(starts[worker] + batch, stats.size()); ++line) {
      for (size_t i = 0; i < references.size(); ++i) wanted[i] = references[i].lines[line];
      stats[line] = {bleu_stats(hypotheses.lines[line], wanted, options),
                     chrf_stats(hypotheses.lines[line], wanted, options.chrf_word_orders)};
    }
  };
  run_stages(threads, take, {in_parallel(score)});
  return stats;
}

ScoreStats sum_of(const std::vector<ScoreStats>& lines) {
  ScoreStats sum;
  for (const ScoreStats& line : lines) sum += line;
  return sum;
}

Differences compare_systems(const std::vector<ScoreStats>& first, const std::vector<ScoreStats>& second) {
  Random random(1);
  std::vector<double> bleu, chrf;
  for (int sample = 0; sample < bootstrap_samples; ++sample) {
    ScoreStats a, b;
    for (size_t drawn = 0; drawn < first.size(); ++drawn) {
      const size_t line = random.below(first.size());
      a += first[line];
      b += second[line];
    }
    bleu.push_back(bleu_score(a.bleu) - bleu_score(b.bleu));
    chrf.push_back(chrf_score(a.chrf) - chrf_score(b.chrf));
  }
  const ScoreStats a = sum_of(first), b = sum_of(second);
  return {judge_difference(bleu, bleu_score(a.bleu) - bleu_score(b.bleu)),
          judge_difference(chrf, chrf_score(a.chrf) - chrf_score(b.chrf))};
}

std::string bleu_signature(size_t references, const TokenOptions& options) {
  return fmt::format("nrefs:{}|case:{}|eff:no|tok:{}{}|smooth:exp|version:nmt-tools-{}", references,
                     options.lowercase ? "lc" : "mixed", name_of(options.tokens),
                     options.compound_split ? "+compound-split" : "", version());
}

std::string chrf_signature(size_t references, const TokenOptions& options) {
  return fmt::format("nrefs:{}|case:mixed|eff:yes|nc:6|nw:{}|space:no|version:nmt-tools-{}", references,
                     options.chrf_word_orders, version());
}

}  // namespace nmt::score
