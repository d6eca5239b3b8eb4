// The faults that a pair shows by itself, with no knowledge of the corpus.
#pragma once

#include "prepare/filter/reason.h"
#include "prepare/filter/wording.h"

namespace nmt::prepare::filter {

// Whether the target has only the source's words, in their order, but for one in ten. It may be a name, or have no
// words.
bool repeats_source(const Wording& source, const Wording& target);

// Whether each side has a number that the other lacks, however they are written.
bool numbers_differ(const Wording& source, const Wording& target);

// Empty, garbled, copy, numbers, placeholders or none.
Reason first_broken_rule(const Wording& source, const Wording& target, const Checks& checks);

}  // namespace nmt::prepare::filter
