// Finds the reasons to doubt a translation. It changes nothing.
#pragma once

#include "translate/mask.h"
#include "translate/result.h"

namespace nmt::translate {

// Of one sentence: how its search ended, and the terms that are missing. `said` is the text of the hypothesis.
void check_sentence(const MaskedSentence& sentence, const search::Hypothesis& hypothesis, std::string_view said,
                    std::vector<Issue>& issues);

// Of a whole segment. `language` is that of the translation, or empty if it is not known.
void check_segment(const Masked& masked, const markup::Segment& translation, std::string_view language,
                   std::vector<Issue>& issues);

}  // namespace nmt::translate
