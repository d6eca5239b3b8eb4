#include "text/sentence_breaks.h"

#include <unicode/ures.h>

#include <algorithm>
#include <array>
#include <set>
#include <string>

#include "text/breaks.h"
#include "text/unicode.h"
#include "text/words.h"

namespace nmt::text {
namespace {

// Of all the languages for which ICU has any, each without its last full stop.
std::set<std::string, std::less<>> load_abbreviations() {
  std::set<std::string, std::less<>> all;
  for (const char* language : {"de", "en", "es", "fr", "it", "pt", "ru"}) {
    UErrorCode status = U_ZERO_ERROR;
    const icu::LocalUResourceBundlePointer rules(ures_open("ICUDATA-brkitr", language, &status));
    const icu::LocalUResourceBundlePointer exceptions(ures_getByKey(rules.getAlias(), "exceptions", nullptr, &status));
    const icu::LocalUResourceBundlePointer list(
        ures_getByKey(exceptions.getAlias(), "SentenceBreak", nullptr, &status));
    for (int32_t i = 0; i < ures_getSize(list.getAlias()); ++i) {
      std::array<char, 256> bytes{};
      int32_t size = bytes.size();
      const char* const entry = ures_getUTF8StringByIndex(list.getAlias(), i, bytes.data(), &size, 0, &status);
      if (U_SUCCESS(status) != 0 && size > 0) all.emplace(entry, size - 1);
    }
  }
  return all;
}

// The letters and digits before a place, with any full stops among them.
std::string_view word_before(std::string_view text, size_t end) {
  size_t begin = end;
  while (begin > 0 && (is_in_word(character_before(text, begin)) || text[begin - 1] == '.')) {
    for (--begin; (text[begin] & 0xC0) == 0x80;) --begin;
  }
  return text.substr(begin, end - begin);
}

std::string_view first_word(std::string_view text) {
  constexpr size_t farthest = 64;
  size_t begin = 0;
  while (begin < std::min(text.size(), farthest) && !is_in_word(character_at(text, begin)) &&
         !is_any_letter(character_at(text, begin)))
    begin += character_size(text[begin]);
  size_t end = begin;
  while (end < text.size() && is_in_word(character_at(text, end))) end += character_size(text[end]);
  return text.substr(begin, end - begin);
}

// Unicode's rules alone also break in `"Why?" he asked`, in `a?b`, and after every abbreviation that a capital follows.
bool is_true_break(std::string_view text, size_t at, const IsCommonWord& is_common) {
  static const auto abbreviations = load_abbreviations();
  const std::string_view before = trim(text.substr(0, at)), next = first_word(text.substr(at));
  if (before.empty() || (character_before(text, at) < 0x80 && text[at - 1] != ' ')) return false;
  const char32_t last = character_before(before, before.size()), first = character_at(next, 0);
  if (last != '.') return !is_lower(first) || last == '?' || last == '!';
  const std::string_view word = word_before(before, before.size() - 1);
  const size_t letters = count_characters(word);
  if (is_lower(first)) {
    if (before.ends_with("\".") || before.ends_with("'.")) return true;
    const bool is_word = letters > 2 && word.find('.') == std::string_view::npos && !abbreviations.contains(word);
    return is_word && !abbreviations.contains(capitalised(word)) &&
           (letters > 4 || is_lower(character_at(before, 0)) || is_common(word));
  }
  if (word.empty() || word.ends_with('.')) return true;
  const bool next_opens = !next.empty() && is_common(next) && character_at(text, next.end() - text.begin()) != '.';
  if (std::ranges::all_of(word, is_ascii_digit)) return letters > 2 || next_opens;
  if (!has_letter(word)) return true;
  // A longer word is more likely a part of a name, as in U.S. Health Department, unless it is one like "However,".
  const bool is_short = count_characters(next) <= 4 || character_at(text, next.end() - text.begin()) == ',';
  if (letters == 1 || (word.size() > 2 && word[word.size() - 2] == '.')) return next_opens && is_short;
  const bool is_capitalised = is_upper(character_at(word, 0)) && is_lower(character_before(word, word.size()));
  if (!abbreviations.contains(word) && !(is_capitalised && letters <= 3)) return true;
  if (is_common(word)) return !is_ascii_digit(first);
  return next_opens && (!is_capitalised || is_short);
}

}  // namespace

std::vector<size_t> find_sentence_breaks(std::string_view text, const IsCommonWord& is_common) {
  // Most lines have no stop but at their end, and ICU takes longer than all the rest of preparing them.
  const auto may_end = [](char byte) { return byte == '.' || byte == '?' || byte == '!' || (byte & 0xC0) == 0xC0; };
  if (text.empty() || std::ranges::none_of(text.substr(0, text.size() - 1), may_end)) return {};
  // Unicode's rules never break between a full stop and a small letter, so they are shown a capital.
  std::string raised(text);
  for (size_t at = 0; (at = raised.find(". ", at)) != std::string::npos && (at += 2) < raised.size();) {
    if (is_lower(character_at(text, at))) raised.replace(at, character_size(text[at]), character_size(text[at]), 'A');
  }
  std::vector<size_t> breaks;
  for (size_t last = 0; const size_t at : unicode_breaks(raised, Break::sentence)) {
    if (is_true_break(text.substr(last), at - last, is_common)) breaks.push_back(at);
    last = at;
  }
  return breaks;
}

}  // namespace nmt::text
