// A pretrained model says <unk> for a capital that its vocabulary lacks, as T5 does for the Ö of "Öffnen". Where it has
// the small letters, it can choose among those.
#pragma once

#include "translate/searcher.h"

namespace nmt::translate {

// In its small form, the capital of a word of `known` that goes on as `rest` begins; or empty.
std::string known_first_letter(std::string_view rest, std::string_view known);

// Takes the drafts of each attempt.
void spell_unknown_capitals(const Searcher& searcher, std::span<const Searcher::Attempt> attempts,
                            std::span<Drafts> found);

}  // namespace nmt::translate
