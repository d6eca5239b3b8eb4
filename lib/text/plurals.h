// The plural categories of a language, as Unicode's CLDR has them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nmt::text {

struct PluralForm {
  std::string category;       // zero, one, two, few, many or other
  std::optional<int> sample;  // a small whole number that takes it, if there is one: 1, or else the least above
  bool is_only_one = false;   // whether no whole number above 1 takes it, as 21 does in Russian

  // Whether its text is the translation of a source's form for 1. That may lack the count, as "One file" does.
  bool takes_singular(bool singular_has_count) const { return sample == 1 && (is_only_one || singular_has_count); }
};

// In the order above, so the last is `other`. An empty code means English.
std::vector<PluralForm> plural_forms(std::string_view language, bool is_ordinal = false);
// That of a count.
std::string plural_category(std::string_view language, double number);

}  // namespace nmt::text
