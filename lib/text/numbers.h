// Whether a translation has the numbers of its source, in any form. The translator, nmt-score and nmt-filter all ask.
#pragma once

#include <string_view>
#include <vector>

#include "text/words.h"

namespace nmt::text {

struct NumberUse {
  Range range;
  bool is_in_other;
};

// Each number that a valid text has in digits, and whether the other text has its value. There it may have other
// separators or digits, be spelt out, or have another scale: 1,5 Mio. for 1,500,000 or 150万. A time may be on the
// other clock, a year may lack its century, and the parts of a date may stand apart. The words of numbers are those of
// `other_language`, or, if that is empty, of the most widely written languages.
std::vector<NumberUse> match_numbers(std::string_view text, std::string_view other,
                                     std::string_view other_language = {});

}  // namespace nmt::text
