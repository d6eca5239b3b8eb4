#include "translate/speller.h"

#include <algorithm>
#include <cmath>

#include "markup/outline.h"
#include "text/unicode.h"

namespace nmt::translate {
namespace {

using text::Casing;
using tokenizer::Lexicon;
using tokenizer::Vocabulary;

// About minus the log of a word's frequency in the training text, by Zipf's law: vocabularies list common tokens first.
double rarity(const Lexicon& lexicon, std::string_view word) {
  const search::Ids ids = spell(lexicon, word);
  double sum = 0;
  for (const int32_t id : ids) {
    const std::string_view token = lexicon.vocabulary().token(id);
    const bool is_byte = tokenizer::byte_of_piece(token).has_value();
    if (token != tokenizer::word_start) sum += 2 + std::log(is_byte ? lexicon.vocabulary().size() : id);
  }
  return ids.empty() ? HUGE_VAL : sum;
}

}  // namespace

search::Ids spell(const Lexicon& lexicon, std::string_view text, tokenizer::Side side) {
  search::Ids ids = lexicon.encode(text, side);
  if (ids.empty() || std::ranges::count(ids, Vocabulary::unk) > 0) return {};
  ids.erase(ids.begin(), ids.begin() + std::ssize(lexicon.prefix(side)));
  return ids;
}

bool is_common_word(const Lexicon& lexicon, std::string_view word) {
  const std::string lower = text::to_lower(word);
  return word == "I" ||
         (spell(lexicon, lower).size() == 1 && rarity(lexicon, lower) <= rarity(lexicon, text::capitalised(lower)));
}

std::vector<Respelling> in_usual_case(const Lexicon& lexicon, std::string_view words, Casing casing) {
  std::vector<Respelling> changes;
  bool is_first = true;
  for (const text::Range& range : text::split_words(words)) {
    const std::string word(range.in(words)), lower = text::to_lower(word), capital = text::capitalised(lower);
    const bool opens = is_first;
    is_first = word == ":" || (is_first && !text::has_letter(word) && word[0] != markup::Literal::sign &&
                               !text::is_ascii_digit(word[0]));
    const char32_t before = text::character_before(words, range.begin);
    const bool is_initial =
        text::count_characters(word) == 1 && (before == '.' || words.substr(range.end).starts_with('.'));
    const bool has_digit = std::ranges::any_of(word, text::is_ascii_digit) && !text::is_ascii_digit(word[0]);
    if (word == lower || word == "I" || is_initial || has_digit || (casing == Casing::title && word != capital))
      continue;
    // In a title, a word that the vocabulary hardly knows is most likely a name.
    if (casing == Casing::title && spell(lexicon, lower).size() > 2) continue;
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
  return texts;
}

}  // namespace nmt::translate
