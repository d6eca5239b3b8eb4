#include "text/plurals.h"

#include <unicode/plurrule.h>

#include <memory>

#include "base/error.h"
#include "text/language.h"

namespace nmt::text {
namespace {

std::unique_ptr<icu::PluralRules> rules_of(std::string_view language, bool is_ordinal) {
  const std::string code = language.empty() ? "en" : canonical_language(language);
  UErrorCode status = U_ZERO_ERROR;
  std::unique_ptr<icu::PluralRules> rules(icu::PluralRules::forLocale(
      icu::Locale(code.c_str()), is_ordinal ? UPLURAL_TYPE_ORDINAL : UPLURAL_TYPE_CARDINAL, status));
  if (U_FAILURE(status) != 0)
    fail("ICU has no plural rules ({}); check that its data is installed", u_errorName(status));
  return rules;
}

}  // namespace

std::string plural_category(std::string_view language, double number) {
  std::string category;
  return rules_of(language, false)->select(number).toUTF8String(category);
}

std::vector<PluralForm> plural_forms(std::string_view language, bool is_ordinal) {
  const std::unique_ptr<icu::PluralRules> rules = rules_of(language, is_ordinal);
  std::vector<PluralForm> forms;
  for (const char* const category : {"zero", "one", "two", "few", "many", "other"}) {
    if (rules->isKeyword(category) != 0) forms.push_back({category, std::nullopt, true});
  }
  for (PluralForm& form : forms) {
    // Where one form serves all numbers, it is a plural.
    for (int number = 200; number >= (forms.size() > 1 ? 1 : 2); --number) {
      if (rules->select(number) != icu::UnicodeString(form.category.c_str())) continue;
      form.is_only_one = form.is_only_one && number == 1;
      form.sample = number;
    }
  }
  return forms;
}

}  // namespace nmt::text
