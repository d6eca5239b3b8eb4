#include "text/casing.h"

#include <unicode/locid.h>
#include <unicode/unistr.h>

#include "text/language.h"

namespace nmt::text {
namespace {

icu::Locale locale_of(std::string_view language) { return {canonical_language(language).c_str()}; }

}  // namespace

std::string to_lower_in(std::string_view language, std::string_view text) {
  std::string lower;
  return icu::UnicodeString::fromUTF8(text).toLower(locale_of(language)).toUTF8String(lower);
}

std::string to_upper_in(std::string_view language, std::string_view text) {
  std::string upper;
  return icu::UnicodeString::fromUTF8(text).toUpper(locale_of(language)).toUTF8String(upper);
}

}  // namespace nmt::text
