// Finds the reasons to doubt a translation. It changes nothing.
#pragma once

#include "translate/result.h"
#include "translate/searcher.h"

namespace nmt::translate {

// Of one sentence: how its search ended, and what is missing.
void check_sentence(const MaskedSentence& sentence, const Draft& draft, std::vector<Issue>& issues);

// Of a whole segment. `source_language` may be empty.
void check_segment(const Masked& masked, const markup::Segment& translation, std::string_view source_language,
                   std::vector<Issue>& issues);

}  // namespace nmt::translate
