// Measures what BLEU barely notices: whether translations have the terms that were asked for, and the placeholders,
// tags and numbers of their sources.
#pragma once

#include <cstdint>

#include "score/evaluation.h"

namespace nmt::score {

struct Tally {
  uint64_t found = 0, total = 0;
  uint64_t first_miss = 0;  // a line number, or 0

  void add(bool is_found, uint64_t line);
  // 1 if there was nothing to find.
  double share() const { return total == 0 ? 1 : static_cast<double>(found) / static_cast<double>(total); }
};

// Line N of `terms` holds those of hypothesis N: source, tab, target, repeated. A target counts as text::has_term()
// says, in any letter case.
Tally count_terms(const Document& hypotheses, const Document& terms);

struct Kept {
  Tally placeholders;  // the spans of markup/spans.h
  Tally numbers;       // by their digits
  Tally lines;         // that have their source's placeholders and no others, for the same arguments, with tags nested
};
Kept count_kept(const Document& hypotheses, const Document& sources);

}  // namespace nmt::score
