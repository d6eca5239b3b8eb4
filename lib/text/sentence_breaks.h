// Finds where sentences begin, by Unicode's rules and ICU's lists of abbreviations.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

namespace nmt::text {

// Whether a word is a common one that has a capital only at the start of a sentence, as "The" is and "Smith" is not.
using IsCommonWord = std::function<bool(std::string_view word)>;

// The byte at which each sentence but the first begins, in a valid text with no line break. The language is not known,
// so `is_common` decides after what may be an abbreviation, an initial or an ordinal number.
std::vector<size_t> find_sentence_breaks(std::string_view text, const IsCommonWord& is_common);

}  // namespace nmt::text
