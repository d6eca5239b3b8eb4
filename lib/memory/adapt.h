// Gives a stored translation the placeholders, tags and numbers of a new source that has its source's pattern.
#pragma once

#include "memory/pattern.h"

namespace nmt::memory {

// `target` translates `stored` into `language`, which may be empty. The two patterns have one key.
// Nothing if it is in doubt where something belongs, or if a new number would change the words round it.
std::optional<markup::Segment> adapt(const Pattern& stored, std::string_view target, const Pattern& wanted,
                                     std::string_view language);

}  // namespace nmt::memory
