#include "translate/speller.h"

#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "markup/outline.h"
#include "search/phrases.h"
#include "text/casing.h"
#include "text/language.h"
#include "text/unicode.h"
#include "tokenizer/imported_file.h"

namespace nmt::translate {
namespace {

using text::Casing;
using tokenizer::Lexicon;
using tokenizer::Vocabulary;

// About minus the log of a word's frequency in the training text, by Zipf's law.
double rarity(const Lexicon& lexicon, std::string_view word) {
  const search::Ids ids = spell(lexicon, word);
  double sum = 0;
  for (const int32_t id : ids) {
    const std::string_view token = lexicon.vocabulary().token(id);
    const bool is_byte = tokenizer::byte_of_piece(token).has_value();
    if (token != tokenizer::word_start) sum += 2 + std::log(is_byte ? lexicon.vocabulary().size() : lexicon.rank(id));
  }
  return ids.empty() ? HUGE_VAL : sum;
}

// How much rarer a word is with its capital. For a name, or one that the vocabulary hardly knows, that is below 0.
double rarity_of_capital(const Lexicon& lexicon, std::string_view word) {
  const std::string lower = text::to_lower(word);
  return spell(lexicon, lower).size() > 2 ? -1 : rarity(lexicon, word) - rarity(lexicon, lower) + 0.5;
}

// Of a word of a title: whether it is a name, or stands next to one and often has a capital, as in "Google Drive".
bool is_in_name(const Lexicon& lexicon, std::string_view words, std::span<const text::Range> ranges, size_t index) {
  constexpr double seldom = 3;
  const auto is_name = [&](size_t i) {
    return i < ranges.size() && text::is_upper(text::character_at(words, ranges[i].begin)) && ranges[i].size() > 1 &&
           rarity_of_capital(lexicon, ranges[i].in(words)) < (i == 0 ? -0.5 : 0);
  };
  return spell(lexicon, text::to_lower(ranges[index].in(words))).size() > 2 ||
         ((is_name(index - 1) || is_name(index + 1)) && rarity_of_capital(lexicon, ranges[index].in(words)) < seldom);
}

}  // namespace

search::Ids encode_bare(const Lexicon& lexicon, std::string_view text, tokenizer::Side side) {
  search::Ids ids = lexicon.encode(text, side);
  if (!ids.empty()) ids.erase(ids.begin(), ids.begin() + std::ssize(lexicon.prefix(side)));
  return ids;
}

search::Ids spell(const Lexicon& lexicon, std::string_view text, tokenizer::Side side) {
  const search::Ids ids = encode_bare(lexicon, text, side);
  return std::ranges::count(ids, Vocabulary::unk) > 0 ? search::Ids() : ids;
}

bool is_added(const Lexicon& lexicon, int32_t id) {
  return lexicon.is_imported() && lexicon.imported()->target_model.empty() &&
         id >= tokenizer::Vocabulary::control_count && text::count_characters(lexicon.vocabulary().token(id)) == 1 &&
         lexicon.rank(id) == lexicon.vocabulary().size();
}

// A model knows a word in Latin letters whose capital it lacks.
bool can_pass(const Lexicon& lexicon, std::string_view word, std::string_view language) {
  const auto is_unlearnt = [&](int32_t id) {
    const std::string_view token = lexicon.vocabulary().token(id);
    if (token.size() == 1 || !is_added(lexicon, id)) return false;
    return !text::has_letter(token) ||
           (!language.empty() && !contains(text::alphabet_of(language), text::to_lower(token)));
  };
  const auto passes = [&](std::string_view form) {
    const search::Ids ids = spell(lexicon, form);
    const auto is_rare_byte = [&](int32_t id) {
      return (tokenizer::byte_of_piece(lexicon.vocabulary().token(id)).value_or(0) & 0x80) != 0;
    };
    return !ids.empty() && std::ranges::none_of(ids, is_rare_byte) && std::ranges::none_of(ids, is_unlearnt) &&
           (text::has_letter(form) || lexicon.decode(ids) == form);
  };
  return passes(word) || (text::character_at(word, 0) < 0x250 && passes(text::to_lower(word)));
}

bool is_common_word(const Lexicon& lexicon, std::string_view word) {
  const std::string lower = text::to_lower(word);
  return word == "I" ||
         (spell(lexicon, lower).size() == 1 && rarity(lexicon, lower) <= rarity(lexicon, text::capitalised(lower)));
}

std::vector<Respelling> in_usual_case(const Lexicon& lexicon, std::string_view words, Casing casing,
                                      std::string_view language) {
  const std::vector<text::Range> ranges = text::split_words(words);
  std::vector<Respelling> changes;
  bool is_first = true;
  for (size_t i = 0; i < ranges.size(); ++i) {
    const text::Range& range = ranges[i];
    const std::string word(range.in(words)), lower = text::to_lower_in(language, word);
    const size_t first = text::character_size(word[0]);
    const std::string capital = word.substr(0, first) + text::to_lower_in(language, word.substr(first));
    const bool opens = is_first;
    is_first = word == ":" || (is_first && !text::has_letter(word) && word[0] != markup::Literal::sign &&
                               !text::is_ascii_digit(word[0]));
    const char32_t before = text::character_before(words, range.begin);
    // An initial, a variable, or a unit such as that of %dK.
    const bool is_letter = word.size() == first && word != "A" && before != '\'' && before != U'’';
    const bool is_initial =
        word == "A" && (before == '.' || words.substr(range.end).starts_with('.') || i + 1 == ranges.size());
    const bool has_digit = std::ranges::any_of(word, text::is_ascii_digit) && !text::is_ascii_digit(word[0]);
    if (word == lower || is_letter || is_initial || has_digit || before == markup::Literal::sign) continue;
    if (casing == Casing::title && (word != capital || is_in_name(lexicon, words, ranges, i))) continue;
    // Alone, a short word in capitals is an acronym or a keyword.
    if (ranges.size() == 1 && word.size() <= 3) continue;
    const bool is_ending = (before == '\'' || before == U'’') && word.size() <= 2 && !opens;
    const double of_lower = rarity(lexicon, lower) - 0.5, of_capital = rarity(lexicon, capital);
    std::string best = is_ending || (!opens && of_lower <= of_capital) ? lower : capital;
    if (!is_ending && rarity(lexicon, word) + 1 < std::min(of_lower, of_capital)) best = word;
    if (best != word) changes.push_back({range, std::move(best)});
  }
  return changes;
}

std::vector<std::string> id_texts(const Lexicon& lexicon) {
  std::vector<std::string> texts(lexicon.vocabulary().size());
  for (int32_t id = Vocabulary::control_count; id < std::ssize(texts); ++id) {
    const std::string_view token = lexicon.vocabulary().token(id);
    std::string& text = texts[id] = token;
    if (lexicon.marking() != tokenizer::Marking::word_starts) {
      const bool goes_on = tokenizer::is_continued(token);
      text.replace(text.size() - (goes_on ? tokenizer::continuation.size() : 0), std::string::npos, goes_on ? "" : " ");
    } else if (const std::optional<char> byte = tokenizer::byte_of_piece(token)) {
      text = *byte;
    } else if (token.starts_with(tokenizer::word_start)) {
      text.replace(0, tokenizer::word_start.size(), " ");
    }
  }
  texts[Vocabulary::unk] = search::unknown_sign;
  return texts;
}

}  // namespace nmt::translate
