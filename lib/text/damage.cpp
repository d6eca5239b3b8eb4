#include "text/damage.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/strings.h"
#include "text/scan.h"
#include "text/unicode.h"
#include "text/words.h"

namespace nmt::text {
namespace {

// What Windows-1252 has for the bytes from 0x80 to 0x9F.
constexpr std::u32string_view windows_characters = U"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8DŽ\x8F\x90‘’“”•–—˜™š›œ\x9DžŸ";

// The names of the characters from U+00A0 to U+00FF, and then of `other_characters`.
constexpr std::string_view entity_names =
    " nbsp iexcl cent pound curren yen brvbar sect uml copy ordf laquo not shy reg macr deg plusmn sup2 sup3 acute "
    "micro para middot cedil sup1 ordm raquo frac14 frac12 frac34 iquest Agrave Aacute Acirc Atilde Auml Aring AElig "
    "Ccedil Egrave Eacute Ecirc Euml Igrave Iacute Icirc Iuml ETH Ntilde Ograve Oacute Ocirc Otilde Ouml times Oslash "
    "Ugrave Uacute Ucirc Uuml Yacute THORN szlig agrave aacute acirc atilde auml aring aelig ccedil egrave eacute "
    "ecirc euml igrave iacute icirc iuml eth ntilde ograve oacute ocirc otilde ouml divide oslash ugrave uacute ucirc "
    "uuml yacute thorn yuml amp lt gt quot apos euro sbquo bdquo hellip dagger permil Scaron scaron OElig oelig lsaquo "
    "rsaquo lsquo rsquo ldquo rdquo bull ndash mdash trade minus thinsp ";
constexpr std::u32string_view other_characters = U"&<>\"'€‚„…†‰ŠšŒœ‹›‘’“”•–—™−\u2009";

// The character of a reference without its & and ;, or 0.
char32_t referenced_character(std::string_view name) {
  if (!name.starts_with('#')) {
    const size_t at = entity_names.find(" " + std::string(name) + " ");
    if (at == std::string_view::npos || contains(name, ' ')) return 0;
    const size_t index = std::ranges::count(entity_names.substr(0, at), ' ');
    return index < 0x60 ? static_cast<char32_t>(0xA0 + index) : other_characters[index - 0x60];
  }
  const bool is_hex = name.starts_with("#x") || name.starts_with("#X");
  const uint32_t code = to_number<uint32_t>(name.substr(is_hex ? 2 : 1), is_hex ? 16 : 10).value_or(0);
  if (code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) return 0;
  return code >= 0x80 && code < 0xA0 ? windows_characters[code - 0x80] : code;  // as in HTML
}

// Removes a reference from the front of a text that begins with &, or else returns 0.
char32_t take_reference(std::string_view& text) {
  const size_t end = text.substr(0, 12).find(';');
  const char32_t code = end == std::string_view::npos ? 0 : referenced_character(text.substr(1, end - 1));
  if (code != 0) text.remove_prefix(end + 1);
  return code;
}

bool has_reference(std::string_view text) {
  for (size_t at = text.find('&'); at != std::string_view::npos; at = text.find('&', at + 1)) {
    if (std::string_view rest = text.substr(at); take_reference(rest) != 0) return true;
  }
  return false;
}

// Whether the character is what a continuation byte of UTF-8 looks like in Windows-1252 or Latin-1.
bool shows_continuation(char32_t code) {
  return code >= 0x80 && (code < 0xC0 || windows_characters.find(code) != std::u32string_view::npos);
}

// Honest text has the odd letter and sign that would make a character of UTF-8, as in groß“ or AMANHÃ». So it takes
// two such characters in a row, or one of those that are common in garbled text.
bool is_garbled(std::string_view text) {
  const char* last_end = nullptr;
  for (char32_t before = 0; !text.empty();) {
    const char* const start = text.data();
    const char32_t first = take_character(text);
    const char32_t previous = std::exchange(before, first);
    if (first < 0xC2 || first > 0xF4) continue;
    const char32_t second = character_at(text, 0);
    size_t missing = character_size(static_cast<char>(first)) - 1;
    while (missing > 0 && shows_continuation(character_at(text, 0))) before = take_character(text), --missing;
    if (missing > 0) continue;
    const bool may_end_word = std::u32string_view(U"\u00A0»«”“’‘…–—®™").find(second) != std::u32string_view::npos;
    const bool is_latin = first <= 0xC3 ? !(may_end_word && is_upper(previous)) : first <= 0xC5 && is_lower(previous);
    if (is_latin || (first == U'â' && (second == U'€' || second == U'‚' || second == U'„')) || start == last_end)
      return true;
    last_end = text.data();
  }
  return false;
}

// Whole words of question marks must outweigh the letters, unlike those of "Quoi ???".
bool has_lost_characters(std::string_view text) {
  size_t marks = 0, letters = 0;
  for (char32_t before_run = 0, before = 0; !text.empty();) {
    const char32_t code = take_character(text);
    if (code == 0xFFFD) return true;
    if (code != '?') before_run = code;
    marks += code == '?' && !is_any_letter(before_run) && (before == '?' || text.starts_with('?'));
    letters += is_any_letter(code);
    before = code;
  }
  return marks >= 3 && marks > letters;
}

// #REF! and #NAME? in any language, and the few values that have no such mark.
bool is_error_value(std::string_view text) {
  if (text == "#N/A" || text == "#NV" || text == "#N/D" || text == "#N/B" || text == "#Н/Д") return true;
  if (text.size() == 7 && text.starts_with("Err:5")) return true;
  return text.size() > 3 && text.size() < 24 && text.starts_with('#') && (text.ends_with('!') || text.ends_with('?')) &&
         !contains(text, ' ') && has_letter(text) && to_upper(text) == text;
}

// A quick test that most text fails: it has &, ??, U+FFFD, or a letter of Latin-1 before a sign or the like.
bool may_be_damaged(std::string_view text) {
  const auto suspects = [](const char* at) {
    const Bytes16 bytes = load16(at), next = load16(at + 1), third = load16(at + 2);
    const auto is = [](Bytes16 lanes, int value) { return lanes == static_cast<signed char>(value); };
    const Bytes16 before_sign = is(bytes, 0xC3) & third & ~is(third, 0xC3);
    return (bytes == '&') | ((bytes == '?') & (next == '?')) | before_sign | (is(next, 0xBF) & is(third, 0xBD));
  };
  constexpr size_t step = 16, window = step + 2;
  std::array<char, 2 * step + 2> copy{};
  if (text.size() < window) {
    text.copy(copy.data(), text.size());
    return lane_bits(suspects(copy.data())) != 0;
  }
  Bytes16 found = suspects(text.data() + text.size() - window);
  for (size_t at = 0; at + window < text.size(); at += step) found |= suspects(text.data() + at);
  return lane_bits(found) != 0 || text.ends_with("??");
}

}  // namespace

Damage find_damage(std::string_view side) {
  if (side.size() < 24 && is_error_value(side)) return Damage::formula;
  if (!may_be_damaged(side)) return Damage::none;
  if (is_garbled(side)) return Damage::garbled;
  if ((contains(side, "??") || contains(side, "\uFFFD")) && has_lost_characters(side)) return Damage::lost;
  return has_reference(side) ? Damage::escaped : Damage::none;
}

std::string unescape(std::string_view text) {
  std::string plain;
  for (size_t at = text.find('&'); at != std::string_view::npos; at = text.find('&')) {
    plain += text.substr(0, at);
    text.remove_prefix(at);
    const char32_t code = take_reference(text);
    append_character(code != 0 ? code : '&', plain);
    if (code == 0) text.remove_prefix(1);
  }
  return plain += text;
}

}  // namespace nmt::text
