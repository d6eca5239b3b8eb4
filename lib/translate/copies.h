// Notices a sentence of ordinary words that comes back as it was, and seeks a translation that is nearly as likely.
#pragma once

#include "translate/searcher.h"

namespace nmt::translate {

// The drafts are charged already. Where there is no such translation, the copy stays, and the quest is marked, unless
// it may be a word that both languages have.
void replace_copies(const Searcher& searcher, std::span<Quest> quests);

// How many of the words of a source are ordinary ones, and how many of those a translation repeats.
struct Echo {
  size_t words = 0, ordinary = 0, repeated = 0;
  bool is_whole = false;  // the two have just the same words

  bool is_short_copy() const { return is_whole && 2 * ordinary > words; }
};
Echo echo_of(std::string_view source, std::string_view said, const tokenizer::Lexicon& lexicon);

}  // namespace nmt::translate
