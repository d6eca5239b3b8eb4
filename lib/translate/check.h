// Finds the reasons to doubt a translation. It changes nothing.
#pragma once

#include "translate/result.h"
#include "translate/searcher.h"

namespace nmt::translate {

// Whether a translation is still its source. Names are rightly copied, so only the words in lower case count.
bool is_copy(std::string_view source, std::string_view target);

// Whether both languages are known and differ, so that a copy is no translation.
bool wants_other_language(const Masked& masked, std::string_view source_language);

// Of one sentence: how its search ended, and what is missing.
void check_sentence(const MaskedSentence& sentence, const Draft& draft, std::vector<Issue>& issues);

// Of a whole segment. `source_language` may be empty.
void check_segment(const Masked& masked, const markup::Segment& translation, std::string_view source_language,
                   std::vector<Issue>& issues);

// Of what a memory holds for a whole segment. People slip too, and a wrong placeholder can crash a program.
void check_remembered(const markup::Segment& source, const markup::Segment& translation, std::string_view language,
                      std::vector<Issue>& issues);

}  // namespace nmt::translate
