// Leads the search to the mask tokens and terms of a sentence. Each has a price, so one that does not fit is left out.
#pragma once

#include "translate/searcher.h"

namespace nmt::translate {

// Asks for the mask tokens, and for the terms that a draft has just as they are given, or not at all.
search::PhraseConstraints constraints_for(const Quest& quest, const Draft& draft, const Model& model);

// Takes the price of what it lacks off a draft's log-probability and score, and returns that price.
double charge(const Searcher& searcher, const Quest& quest, Draft& draft);

// Charges each draft. A sentence is searched again only if the model's own choice lacks something.
void steer(const Searcher& searcher, std::span<Quest> quests);

}  // namespace nmt::translate
