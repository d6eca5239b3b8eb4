// Notices a translation that does not depend on its source, and searches again, against what the model says of an
// unrelated source (source-contrastive decoding, Sennrich, Vamvas and Mohammadshahi 2024).
#pragma once

#include "translate/searcher.h"

namespace nmt::translate {

// The drafts are charged already. Where the second search fails too, the first draft stays, and the quest is marked.
void replace_inventions(const Searcher& searcher, std::span<Quest> quests);

}  // namespace nmt::translate
