// Makes up what a translation must copy: a number, an address or a placeholder.
#pragma once

#include <string>

#include "base/random.h"

namespace nmt::corpus {

// ASCII with no space. Numbers have no separators that a language would change.
std::string made_up_literal(Random& random);

}  // namespace nmt::corpus
