#include "translate/letters.h"

#include <unicode/uchar.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/strings.h"
#include "text/language.h"
#include "text/unicode.h"
#include "translate/speller.h"

namespace nmt::translate {
namespace {

using tokenizer::Vocabulary;

// In nats. The rest of such a word is a frequent token, for just this reason, while its small form may be rare.
constexpr double letter_bonus = 8;

// An <unk> or an added character that may begin a word.
struct Blank {
  Draft* draft;
  size_t place;                      // among the ids
  std::vector<std::string> letters;  // the first is empty, for what the model said
};

// Whether it has no token for the capital, or only an added character, which a little training need not have taught it
// to say.
bool lacks(const tokenizer::Lexicon& lexicon, const std::string& capital) {
  const std::optional<int32_t> id = lexicon.vocabulary().find(capital);
  return spell(lexicon, capital, tokenizer::Side::target).empty() || (id && is_added(lexicon, *id));
}

// An added character starts out as <unk> does, so a model may say it for any other that it lacks. A sign such as < or ×
// that the source lacks is surely such a one. Another may be, where the rest of a word follows it.
enum class Doubt : uint8_t { none, some, sure };
Doubt doubt_about(const Searcher& searcher, const Quest& quest, const search::Ids& ids, size_t place) {
  const tokenizer::Lexicon& lexicon = searcher.rules().lexicon;
  if (ids[place] == Vocabulary::unk) return Doubt::sure;
  if (!lexicon.is_imported()) return Doubt::none;
  const std::span<const std::string> id_texts = searcher.model().id_texts();
  const std::string& said = id_texts[ids[place]];
  const bool goes_on = place + 1 < ids.size() && text::is_lower(text::character_at(id_texts[ids[place + 1]], 0));
  const bool is_sign = u_charType(static_cast<UChar32>(text::character_at(said, 0))) == U_MATH_SYMBOL;
  const bool is_sure = is_sign && (goes_on || said.size() == 1);
  if (!(goes_on || is_sure) || !is_added(lexicon, ids[place]) || contains(quest.sentence.shown, said))
    return Doubt::none;
  return is_sure ? Doubt::sure : Doubt::some;
}

// Those of the language and of the sentence itself that the model has only as small ones. If a word of the source or
// of a term fits the `rest` after the blank, there is just its letter.
std::vector<std::string> letters_for(const Quest& quest, std::string_view rest, const tokenizer::Lexicon& lexicon) {
  std::string known = quest.sentence.shown;
  for (const WantedTerm& term : quest.sentence.terms) known += ' ' + term.phrase.text;
  std::string all = known_first_letter(rest, known);
  if (all.empty()) all = text::to_lower(text::alphabet_of(quest.masked.language) + known);
  std::vector<std::string> letters{""};
  for (size_t at = 0; at < all.size(); at += text::character_size(all[at])) {
    const std::string letter = all.substr(at, text::character_size(all[at]));
    if (letter.size() > 1 && letter != "ß" && std::ranges::count(letters, letter) == 0 &&
        lexicon.vocabulary().find(letter) && lacks(lexicon, text::to_upper(letter)))
      letters.push_back(letter);
  }
  return letters;
}

// The text up to the end of the next word but one, with a letter for the blank.
std::string text_with(const Blank& blank, const std::string& letter, const tokenizer::Lexicon& lexicon) {
  search::Ids ids = blank.draft->ids;
  if (!letter.empty()) ids[blank.place] = *lexicon.vocabulary().find(letter);
  const std::string text = lexicon.decode(ids);
  const size_t end = text.find(' ', lexicon.decode(std::span(ids).first(blank.place)).size() + 1);
  return text.substr(0, end == std::string::npos ? end : text.find(' ', end + 1));
}

// Not after a letter, and not before a word that has its capital.
bool may_begin_word(const search::Ids& ids, size_t place, std::span<const std::string> id_texts) {
  const std::string_view before = place > 0 ? std::string_view(id_texts[ids[place - 1]]) : "";
  const std::string_view after = place + 1 < ids.size() ? std::string_view(id_texts[ids[place + 1]]) : "";
  const bool has_capital = text::is_upper(text::character_at(after, 0)) && text::to_upper(after) != after;
  return !text::is_in_word(text::character_before(before, before.size())) && !has_capital;
}

}  // namespace

std::string known_first_letter(std::string_view rest, std::string_view known) {
  constexpr size_t shortest_stem = 4;  // that may take an ending
  for (const text::Range& range : text::split_words(known)) {
    const std::string_view word = range.in(known), first = word.substr(0, text::character_size(word[0]));
    const std::string_view tail = word.substr(first.size());
    if (first.size() > 1 && text::is_upper(text::character_at(first, 0)) && !tail.empty() && rest.starts_with(tail) &&
        (tail.size() >= shortest_stem || !text::is_in_word(text::character_at(rest, tail.size()))))
      return text::to_lower(first);
  }
  return "";
}

void spell_unknown_capitals(const Searcher& searcher, std::span<const Searcher::Attempt> attempts,
                            std::span<Drafts> found) {
  constexpr size_t most_blanks = 8;  // of a draft
  const tokenizer::Lexicon& lexicon = searcher.rules().lexicon;
  std::vector<Blank> blanks;
  std::vector<Searcher::Pair> pairs;
  for (size_t i = 0; i < found.size(); ++i) {
    for (Draft& draft : found[i]) {
      for (size_t place = 0, count = 0; place < draft.ids.size() && count < most_blanks; ++place) {
        const Doubt doubt = doubt_about(searcher, *attempts[i].quest, draft.ids, place);
        if (doubt == Doubt::sure && draft.ids[place] != Vocabulary::unk) {
          draft.ids[place] = draft.spelt[place] = Vocabulary::unk;
          draft.said = lexicon.decode(draft.spelt);
        }
        if (doubt == Doubt::none || !may_begin_word(draft.ids, place, searcher.model().id_texts())) continue;
        ++count;
        std::string rest;
        for (const int32_t id : std::span(draft.ids).subspan(place + 1)) rest += searcher.model().id_texts()[id];
        const Blank blank{&draft, place, letters_for(*attempts[i].quest, rest, lexicon)};
        if (blank.letters.size() == 1) continue;
        const std::span<const int32_t> source = attempts[i].job.example.source;
        for (const std::string& letter : blank.letters) {
          pairs.push_back({{source.begin(), source.end()},
                           encode_bare(lexicon, text_with(blank, letter, lexicon), tokenizer::Side::target)});
        }
        blanks.push_back(blank);
      }
    }
  }
  const search::Hypotheses scored = searcher.score(pairs);
  auto next = scored.begin();
  for (const auto& [draft, place, letters] : blanks) {
    const std::string after = place + 1 < draft->ids.size() ? searcher.model().id_texts()[draft->ids[place + 1]] : "";
    const double bonus = text::is_any_letter(text::character_at(after, 0)) ? letter_bonus : 0;
    std::vector<double> merits;
    for (const std::string& letter : letters) {
      const std::vector<float>& log_probs = (next++)->log_probs;
      merits.push_back(std::accumulate(log_probs.begin(), log_probs.end(), letter.empty() ? 0 : bonus));
    }
    // An added capital is likely wherever <unk> was, so only its small form can be compared with the others.
    const std::string small = text::to_lower(lexicon.vocabulary().token(draft->ids[place]));
    if (std::ranges::count(letters, small) > 0 && !is_added(lexicon, *lexicon.vocabulary().find(small)))
      merits[0] = -HUGE_VAL;
    const std::string& best = letters[std::ranges::max_element(merits) - merits.begin()];
    if (!best.empty()) draft->spelt[place] = *lexicon.vocabulary().find(best);
  }
  for (const Blank& blank : blanks) blank.draft->said = lexicon.decode(blank.draft->spelt);
  for (const auto& [draft, place, letters] : blanks) {
    if (draft->spelt[place] == draft->ids[place]) continue;
    const std::string_view letter = lexicon.vocabulary().token(draft->spelt[place]);
    const size_t end = lexicon.decode(std::span(draft->spelt).first(place + 1)).size();
    const std::string capital = text::to_upper(letter);
    if (capital.size() == letter.size() && std::string_view(draft->said).substr(0, end).ends_with(letter) &&
        end <= draft->said.size())
      draft->said.replace(end - letter.size(), letter.size(), capital);
  }
}

}  // namespace nmt::translate
