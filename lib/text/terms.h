// Whether a translation has a term. The translator and nmt-score both ask.
#pragma once

#include <string_view>

namespace nmt::text {

// In a valid text, with any ending and anywhere in a compound. Letter case is ignored, unless the term has a capital
// inside a word.
bool has_term(std::string_view text, std::string_view term);

// The same, or each of its words in any inflection: with another ending or accent, or with its prefix set apart, as
// "melden Sie sich an" has "anmelden". It knows no language, and errs on the side of yes.
bool has_inflected_term(std::string_view text, std::string_view term);

}  // namespace nmt::text
