// What a translation memory gives the sentences of a segment that it does not hold as a whole.
#pragma once

#include "translate/searcher.h"

namespace nmt::translate {

// A sentence that the memory holds gets that translation as its draft. One that is near some gets a guide.
void recall(const Searcher& searcher, std::span<Quest> quests);

// After the search. A guide can lead past the very words in which a source differs from an example, such as a "not".
// Then the draft lacks any such difference, or suits the example's source as well as its own, and is dropped. Its guide
// becomes more cautious, and the next time goes.
// Returns whether any must be searched again.
bool drop_misled_drafts(const Searcher& searcher, std::span<Quest> quests);

}  // namespace nmt::translate
