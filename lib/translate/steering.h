// Leads the search to the mask tokens and terms of a sentence. Each has a price, so one that does not fit is left out.
#pragma once

#include <deque>

#include "translate/searcher.h"

namespace nmt::translate {

// An unpruned search for other drafts than the quest has, which still asks for its mask tokens and terms. The job
// points into `constraints`.
search::Job second_search(const Searcher& searcher, const Quest& quest,
                          std::deque<search::PhraseConstraints>& constraints);

// Takes the price of what it lacks off a draft's log-probability and score, and returns that price.
double charge(const Searcher& searcher, const Quest& quest, Draft& draft);

// Charges each draft. A sentence is searched again only if the model's own choice lacks something.
void steer(const Searcher& searcher, std::span<Quest> quests);

}  // namespace nmt::translate
