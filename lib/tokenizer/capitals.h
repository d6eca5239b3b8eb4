// Text in capitals, as a tokenizer learns it and as training makes it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/vocabulary.h"

namespace nmt::tokenizer {

struct WordCounts;

// Unicode's full upper-casing of valid text, as people type it: ß becomes SS. It has no language's special rules.
std::string in_capitals(std::string_view text);

// Counts each word in capitals too, `weight` times as often as it stands.
void add_capitals(WordCounts& words, double weight);

// The ids of one subword in capitals, and as it is usually written.
struct Twins {
  int32_t capitals, plain;
};
// No id occurs twice. Of several spellings, such as "the" and "The", the plain one is the first, as the most common.
std::vector<Twins> find_twins(const Vocabulary& vocabulary);

}  // namespace nmt::tokenizer
