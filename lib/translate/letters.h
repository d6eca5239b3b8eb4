// A pretrained model says <unk> for a capital that its vocabulary lacks, as T5 does for the Ö of "Öffnen". Where it has
// the small letters, it can choose among those.
#pragma once

#include "translate/searcher.h"

namespace nmt::translate {

// Takes the drafts of each attempt.
void spell_unknown_capitals(const Searcher& searcher, std::span<const Searcher::Attempt> attempts,
                            std::span<Drafts> found);

}  // namespace nmt::translate
