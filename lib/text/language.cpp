#include "text/language.h"

#include <unicode/locid.h>
#include <unicode/ulocdata.h>
#include <unicode/uniset.h>

#include <algorithm>
#include <vector>

#include "text/unicode.h"

namespace nmt::text {
namespace {

constexpr size_t longest_code = 32;

bool is_letter(char byte) { return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z'; }
bool is_in_code(char byte) { return is_letter(byte) || (byte >= '0' && byte <= '9') || byte == '-' || byte == '_'; }
int folded(char byte) { return byte == '_' ? '-' : is_letter(byte) ? byte | 0x20 : byte; }

// With its usual script and region, where the code gives none. Models know Norwegian's Bokmål under either code.
icu::Locale in_full(std::string_view code) {
  std::string name(code.substr(0, code.find('@')));
  if (canonical_language(code) == "no") name.replace(0, main_language(code).size(), "nb");
  icu::Locale locale = icu::Locale::createCanonical(name.c_str());
  UErrorCode status = U_ZERO_ERROR;
  locale.addLikelySubtags(status);
  return locale;
}

}  // namespace

bool is_language_code(std::string_view code) {
  const std::string_view main = main_language(code);
  return (main.size() == 2 || main.size() == 3) && std::ranges::all_of(main, is_letter) &&
         std::ranges::all_of(code, [](char byte) { return is_in_code(byte) || byte == '@'; });
}

std::string_view main_language(std::string_view code) { return code.substr(0, code.find_first_of("-_@")); }

std::string full_code(std::string_view code) {
  return in_full(code).getName() + std::string(code.substr(std::min(code.find('@'), code.size())));
}

std::string canonical_language(std::string_view code) {
  return icu::Locale::createCanonical(std::string(main_language(code)).c_str()).getLanguage();
}

std::string language_name(std::string_view code) {
  icu::UnicodeString name;
  std::string utf8;
  return icu::Locale::createCanonical(std::string(code).c_str())
      .getDisplayName(icu::Locale::getEnglish(), name)
      .toUTF8String(utf8);
}

bool is_same_language(std::string_view first, std::string_view second) {
  const std::string language = canonical_language(first);
  return !language.empty() && language == canonical_language(second);
}

bool matches_language(std::string_view code, std::string_view wanted) {
  return is_same_code(code.substr(0, wanted.size()), wanted) &&
         (code.size() == wanted.size() || folded(code[wanted.size()]) == '-');
}

bool is_same_code(std::string_view first, std::string_view second) {
  return std::ranges::equal(first, second, {}, folded, folded);
}

// The script counts most. Then a variety comes before its language, and that before any other of the language.
std::optional<size_t> closest_language(std::span<const std::string> codes, std::string_view wanted) {
  const auto same = std::ranges::find_if(codes, [&](const std::string& code) { return is_same_code(code, wanted); });
  if (same != codes.end()) return same - codes.begin();
  if (!is_language_code(wanted)) return std::nullopt;
  const icu::Locale asked = in_full(wanted);
  const auto names_script = [](std::string_view code) {
    return *icu::Locale(std::string(code).c_str()).getScript() != '\0';
  };
  const auto likeness = [&](const std::string& code) {
    const icu::Locale own = in_full(code);
    const auto share = [&](const char* (icu::Locale::*part)() const) {
      return std::string_view((own.*part)()) == (asked.*part)();
    };
    if (!is_language_code(code) || !share(&icu::Locale::getLanguage)) return 0;
    if (names_script(code) && names_script(wanted) && !share(&icu::Locale::getScript)) return 0;
    const bool is_general = main_language(code) == code;
    const bool is_variety = share(&icu::Locale::getCountry) && main_language(wanted) != wanted;
    return 1 + (share(&icu::Locale::getScript) ? 4 : 0) + (is_variety ? 2 : 0) + (is_general ? 1 : 0);
  };
  std::vector<int> likenesses(codes.size());
  std::ranges::transform(codes, likenesses.begin(), likeness);
  const auto best = std::ranges::max_element(likenesses);
  return best != likenesses.end() && *best > 0 ? std::optional<size_t>(best - likenesses.begin()) : std::nullopt;
}

std::string alphabet_of(std::string_view code) {
  UErrorCode status = U_ZERO_ERROR;
  icu::UnicodeSet letters(U'à', U'ț');
  const icu::LocalULocaleDataPointer data(ulocdata_open(canonical_language(code).c_str(), &status));
  if (!code.empty() && status != U_USING_DEFAULT_WARNING)
    ulocdata_getExemplarSet(data.getAlias(), letters.toUSet(), 0, ULOCDATA_ES_STANDARD, &status);
  std::string alphabet;
  for (int32_t range = 0; range < letters.getRangeCount(); ++range) {
    for (UChar32 letter = letters.getRangeStart(range); letter <= letters.getRangeEnd(range); ++letter)
      append_character(letter, alphabet);
  }
  return alphabet;
}

std::string_view language_tag_at(std::string_view text) {
  const std::string_view close = text.starts_with("<2") ? ">" : text.starts_with(">>") ? "<<" : "";
  if (close.empty() || text.size() < 3 || !is_letter(text[2])) return {};
  const std::string_view rest = text.substr(2, longest_code);
  const size_t end = 2 + (std::ranges::find_if_not(rest, is_in_code) - rest.begin());
  return text.substr(end).starts_with(close) ? text.substr(0, end + close.size()) : std::string_view();
}

bool is_tag_token(std::string_view word) {
  return (word.size() > 2 && word.starts_with('<') && word.ends_with('>')) ||
         (word.size() > 4 && word.starts_with("__") && word.ends_with("__"));
}

}  // namespace nmt::text
