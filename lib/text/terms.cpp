#include "text/terms.h"

#include <unicode/normalizer2.h>

#include <algorithm>

#include "text/unicode.h"
#include "text/words.h"

namespace nmt::text {
namespace {

using Letters = std::u32string_view;

constexpr size_t shortest_stem = 4, longest_prefix = 6;

std::u32string letters_in(std::string_view text) {
  std::u32string letters;
  while (!text.empty()) letters += take_character(text);
  return letters;
}

// In lower case, and without the accents of Latin, Greek and Cyrillic.
std::u32string bare_letters(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  static const icu::Normalizer2* const decomposer = icu::Normalizer2::getNFDInstance(status);
  std::u32string letters = letters_in(to_lower(compose_accents(text)));
  for (char32_t& letter : letters) {
    icu::UnicodeString parts;
    if (letter < 0x2000 && decomposer->getDecomposition(static_cast<UChar32>(letter), parts) != 0 && parts[1] < 0x370)
      letter = parts[0];
  }
  return letters;
}

// A short part would be found in too many words, as "alt" in "kalt". A noun may end a compound all the same.
bool has_part(Letters text, Letters part, bool is_noun = false) {
  const auto is_inside = [&](size_t at) {
    return at > 0 && at < text.size() && is_in_word(text[at - 1]) && is_in_word(text[at]);
  };
  for (size_t at = 0; (at = text.find(part, at)) != Letters::npos; ++at) {
    const size_t end = at + part.size();
    if (is_ascii_digit(part.back()) && end < text.size() && is_ascii_digit(text[end])) continue;
    if (is_inside(at) && !is_inside(at - 1)) continue;  // one letter is no prefix
    const bool ends_soon = !is_inside(end) || !is_inside(end + 1) || !is_inside(end + 2);
    if (part.size() >= shortest_stem || (!is_inside(at) && !is_inside(end))) return true;
    if (part.size() == 3 && (!is_inside(at) || (is_noun && ends_soon))) return true;
  }
  return false;
}

// Without its last vowels and the consonants after them, if enough is left.
Letters stem_of(Letters word) {
  constexpr Letters vowels = U"aeiouyıаеиоуыэюяьіαεηιουω";
  const size_t vowel = word.find_last_of(vowels);
  if (vowel == Letters::npos) return word;
  const size_t size = word.find_last_not_of(vowels, vowel) + 1, consonants = word.size() - vowel - 1;
  return consonants <= 2 && size >= shortest_stem + consonants / 2 ? word.substr(0, size) : word;
}

// The prefix is a word of its own, or has a syllable after it, as in "angemeldet".
bool has_parted_verb(Letters text, Letters verb) {
  for (size_t size = 2; size <= longest_prefix && size + shortest_stem < verb.size(); ++size) {
    const Letters prefix = verb.substr(0, size), rest = stem_of(verb.substr(size));
    for (size_t at = 0; (at = text.find(rest, at)) != Letters::npos; ++at) {
      if (at >= size + 2 && text.substr(at - size - 2).starts_with(prefix)) return true;
      if ((at == 0 || !is_in_word(text[at - 1])) && has_part(text.substr(at + rest.size()), prefix)) return true;
    }
  }
  return false;
}

bool has_inner_capital(std::string_view term) {
  const std::u32string letters = letters_in(term);
  return std::ranges::adjacent_find(letters, [](char32_t first, char32_t next) {
           return is_any_letter(first) && is_upper(next);
         }) != letters.end();
}

}  // namespace

bool has_term(std::string_view text, std::string_view term) {
  const auto form = [is_exact = has_inner_capital(term)](std::string_view any) {
    return letters_in(is_exact ? compose_accents(any) : to_lower(compose_accents(any)));
  };
  return term.empty() || has_part(form(text), form(term), is_upper(character_at(term, 0)));
}

bool has_inflected_term(std::string_view text, std::string_view term) {
  if (has_term(text, term)) return true;
  if (has_inner_capital(term)) return false;
  const std::u32string letters = bare_letters(text);
  bool has_any = false;
  // Short words among longer ones are articles and the like, which change with the grammar.
  for (const Range& range : split_at_spaces(term)) {
    const std::u32string word = bare_letters(range.in(term));
    const bool is_noun = is_upper(character_at(term, range.begin));
    if (word.size() < shortest_stem && range.size() < term.size() && !is_noun) continue;
    has_any = has_part(letters, stem_of(word), is_noun) || (!is_noun && has_parted_verb(letters, word));
    if (!has_any) break;
  }
  return has_any;
}

}  // namespace nmt::text
