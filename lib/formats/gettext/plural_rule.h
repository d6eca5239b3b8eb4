// The Plural-Forms field of a PO header, whose formula in C picks one of a message's forms for a number n.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace nmt::formats {

struct PluralRule {
  int forms;
  std::optional<int> singular;  // the form for n = 1, if the language has another for n = 2
  bool singular_is_shared;      // whether that form also serves other numbers, as for 0 in French and 21 in Russian
  int one, many;                // the forms for n = 1 and for n = 5
  // For each form, the least number above 1 that takes it; else 1 or 0, if one of those does.
  std::vector<std::optional<int>> samples;

  bool operator==(const PluralRule&) const = default;
};

// From "nplurals=2; plural=n != 1;". Nothing if the field is not valid.
std::optional<PluralRule> parse_plural_rule(std::string_view field);

// The usual field for a code such as de, pt_BR or zh-Hans. Empty if the language is not known.
std::string_view plural_field_of(std::string_view language);

}  // namespace nmt::formats
