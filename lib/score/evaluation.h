// Scores whole files, and tests whether two systems differ.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/error.h"
#include "score/bleu.h"
#include "score/chrf.h"
#include "score/document.h"

namespace nmt::score {

constexpr Code tokenised_text{"tokenised-text"}, unspaced_text{"unspaced-text"};

// Warns if the text is segmented or tokenised, so that its score cannot be compared with others'.
void warn_if_processed(const Document& document, const TokenOptions& options);

struct ScoreStats {
  BleuStats bleu;
  ChrfStats chrf;

  ScoreStats& operator+=(const ScoreStats& other);
};

// For each line.
std::vector<ScoreStats> score_lines(const Document& hypotheses, const std::vector<Document>& references,
                                    const TokenOptions& options, int threads);
ScoreStats sum_of(const std::vector<ScoreStats>& lines);

// How far the first system's score is above the second's.
struct Difference {
  double p = 1;              // the chance of one at least as great either way, if the systems were equally good
  double low = 0, high = 0;  // the 95% confidence interval
};
struct Differences {
  Difference bleu, chrf;
};
constexpr int bootstrap_samples = 1000;
// Paired bootstrap resampling (Koehn 2004), with a fixed seed.
Differences compare_systems(const std::vector<ScoreStats>& first, const std::vector<ScoreStats>& second);

// In sacreBLEU's notation.
std::string bleu_signature(size_t references, const TokenOptions& options);
std::string chrf_signature(size_t references, const TokenOptions& options);

}  // namespace nmt::score
