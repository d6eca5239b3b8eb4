// Changes the text of a pair into one that users will type, and that corpora lack.
#pragma once

#include "base/random.h"
#include "corpus/augmentations.h"
#include "corpus/word_table.h"

namespace nmt::corpus {

// A pair that does not suit the kind stays as it is, such as Chinese for capitals. `words` serves `words` and `copy`.
void augment(TextPair& pair, Augmentation kind, const WordTable& words, Random& random);

}  // namespace nmt::corpus
