// Text in capitals, as a tokenizer learns it and as training makes it.
#pragma once

#include <string>
#include <string_view>

namespace nmt::tokenizer {

struct WordCounts;

// Unicode's full upper-casing of valid text, as people type it: ß becomes SS. It has no language's special rules.
std::string in_capitals(std::string_view text);

// Counts each word in capitals too, `weight` times as often as it stands.
void add_capitals(WordCounts& words, double weight);

}  // namespace nmt::tokenizer
