#include "translate/copies.h"

#include <algorithm>

#include "text/unicode.h"
#include "translate/check.h"
#include "translate/steering.h"

namespace nmt::translate {
namespace {

// Of scores. For a word that both languages have, as "Status", any other answer is far less likely than the copy.
constexpr double widest_gap = 0.33, unsure_copy = -0.55;

// In small letters, but for mask tokens and the shortest.
std::vector<std::string> telling_words(std::string_view text) {
  std::vector<std::string> words;
  for (const text::Range& range : text::split_words(text)) {
    const std::string_view word = range.in(text);
    if (word.size() > 2 && text::has_letter(word) && std::ranges::none_of(word, text::is_ascii_digit))
      words.push_back(text::to_lower(word));
  }
  return words;
}

}  // namespace

Echo echo_of(std::string_view source, std::string_view said, const tokenizer::Lexicon& lexicon) {
  const std::vector<std::string> own = telling_words(source), other = telling_words(said);
  Echo echo{.words = own.size(), .is_whole = own == other};
  for (const std::string& word : own) {
    if (!is_common_word(lexicon, word)) continue;
    ++echo.ordinary;
    echo.repeated += std::ranges::count(other, word) > 0 ? 1 : 0;
  }
  return echo;
}

void replace_copies(const Searcher& searcher, std::span<Quest> quests) {
  const tokenizer::Lexicon& lexicon = searcher.rules().lexicon;
  std::deque<search::PhraseConstraints> constraints;
  std::vector<Searcher::Attempt> attempts;
  for (Quest& quest : quests) {
    const MaskedSentence& sentence = quest.sentence;
    const Draft& first = quest.drafts.front();
    const auto is_name = [&](const WantedTerm& term) {
      return term.is_name && 2 * term.shown.size() > sentence.shown.size();
    };
    const bool is_long = is_copy(sentence.shown, first.said);
    if (!is_long && telling_words(sentence.shown) != telling_words(first.said)) continue;
    if (quest.is_invented || quest.is_remembered || std::ranges::any_of(sentence.terms, is_name) ||
        !wants_other_language(quest.masked, searcher.rules().source_language))
      continue;
    const Echo echo = echo_of(sentence.shown, first.said, lexicon);
    if (!is_long && !echo.is_short_copy()) continue;
    quest.is_copied = is_long || echo.ordinary > 1 || first.score < unsure_copy;
    search::Job job = second_search(searcher, quest, constraints);
    job.options.beam += 2;
    attempts.push_back({&quest, job});
  }
  std::vector<Drafts> found = searcher.search(attempts);
  for (size_t i = 0; i < found.size(); ++i) {
    Quest& quest = quests[attempts[i].quest - quests.data()];
    for (Draft& draft : found[i]) charge(searcher, quest, draft);
    std::erase_if(found[i], [&](const Draft& draft) {
      const Echo echo = echo_of(quest.sentence.shown, draft.said, lexicon);
      return draft.ending != search::Ending::natural || draft.score < quest.drafts.front().score - widest_gap ||
             2 * echo.repeated >= echo.ordinary || is_copy(quest.sentence.shown, draft.said);
    });
    if (found[i].empty()) continue;
    Drafts list{std::ranges::max(found[i], {}, &Draft::score)};
    fill_list(list, found[i]);
    fill_list(list, quest.drafts);
    quest.drafts = std::move(list), quest.is_copied = false;
  }
}

}  // namespace nmt::translate
