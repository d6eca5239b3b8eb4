#include "translate/recall.h"

#include <algorithm>
#include <numeric>

#include "base/strings.h"
#include "memory/pattern.h"
#include "text/unicode.h"

namespace nmt::translate {
namespace {

// Only the nearest example is scored, as that costs a third of a search. This stands for each token of the others.
constexpr float usual_log_prob = -1;
// How much of a difference between two sources must show between their translations.
constexpr double least_echo = 0.15;
constexpr double second_caution = 4;
// In nats: how much likelier a draft must be for its own source than for an example's that has another word.
constexpr double least_preference = 3;

// As the model sees it, with each mask token as a code.
markup::Segment segment_of(const Masked& masked, const MaskedSentence& sentence) {
  markup::Segment segment{sentence.shown};
  for (const Mask& mask : sentence.masks) {
    const auto begin_of = [](const markup::InlineCode& code) { return code.range.begin; };
    const auto code = std::ranges::lower_bound(masked.segment.codes, mask.literal.begin, {}, begin_of);
    const bool is_code = code != masked.segment.codes.end() && code->range == mask.literal;
    segment.codes.push_back({.range = mask.shown,
                             .role = markup::Role::value,
                             .is_ordered = mask.phrase.is_ordered,
                             .id = static_cast<int>(segment.codes.size()),
                             .token = is_code ? code->token : ""});
  }
  return segment;
}

// In small letters, and sorted. Mask tokens and numbers are checked elsewhere.
std::vector<std::string> words_of(std::string_view sentence) {
  const std::string lower = text::to_lower(sentence);
  std::vector<std::string> words;
  for (const text::Range& range : text::split_words(lower)) {
    const std::string_view word = range.in(lower);
    if (text::has_letter(word) && !text::is_ascii_digit(word.back())) words.emplace_back(word);
  }
  std::ranges::sort(words);
  return words;
}

// The share of the second's bytes that the first's further words would make.
double surplus(std::span<const std::string> first, std::span<const std::string> second) {
  std::vector<std::string> further;
  std::ranges::set_difference(first, second, std::back_inserter(further));
  const auto bytes = [](std::span<const std::string> words) {
    double sum = 0;
    for (const std::string& word : words) sum += static_cast<double>(word.size());
    return sum;
  };
  return bytes(further) / std::max(bytes(second), 1.0);
}

// A model hardly tells the tokens of "must be" from those of "must not be", but for one. These are the usual words of
// the most widely written languages, with the t of "don't" and the n of "n'est". For others is_misled() must do.
int64_t count_negations(std::string_view sentence) {
  constexpr std::string_view negations =
      " not no cannot t never none nothing neither nor without nicht kein keine keinen keinem keiner keines nie ohne"
      " ne n jamais sans aucun aucune nunca sin não sem non mai senza niet geen nooit inte ikke ej ei nu değil nem"
      " не нет ни ні без δεν không tidak bukan لا لم لن नहीं 不 没 未 无 ";
  return std::ranges::count_if(words_of(sentence), [&](const std::string& word) { return lists(negations, word); });
}

bool is_misled(const Quest& quest) {
  const std::vector<std::string> source = words_of(quest.sentence.shown), draft = words_of(quest.drafts.front().said);
  return std::ranges::any_of(quest.examples, [&](const auto& example) {
    const std::vector<std::string> old_source = words_of(example.source), old_target = words_of(example.target);
    const auto is_taken_over = [&](std::string_view digits) {
      return memory::has_digits(example.source, digits) && !memory::has_digits(quest.sentence.shown, digits);
    };
    return std::ranges::any_of(memory::digit_runs(quest.drafts.front().said), is_taken_over) ||
           surplus(draft, old_target) < least_echo * surplus(source, old_source) ||
           surplus(old_target, draft) < least_echo * surplus(old_source, source);
  });
}

// Of the source, that the nearest example lacks. Another ending makes no other word.
int64_t count_other_words(const Quest& quest) {
  constexpr int64_t stem = 5;
  std::vector<std::string> old_words = words_of(quest.examples.front().source);
  int64_t count = 0;
  for (const std::string& word : words_of(quest.sentence.shown)) {
    const auto same = std::ranges::find_if(old_words, [&](const std::string& old) {
      const int64_t common = std::ranges::mismatch(word, old).in1 - word.begin();
      return common >= std::min(stem, std::max(std::ssize(word), std::ssize(old)) - (common > 2 ? 1 : 0));
    });
    if (same == old_words.end()) {
      ++count;
    } else {
      old_words.erase(same);
    }
  }
  return count;
}

// The nearer an example, the stronger its guide, and the less a draft's words show of the difference.
bool is_close(const Quest& quest, int64_t other_words) {
  return quest.examples.front().similarity >= 0.8 && other_words <= 2;
}

double sum_of(std::span<const float> log_probs) { return std::accumulate(log_probs.begin(), log_probs.end(), 0.0); }

// As a draft is that has followed a pair whose sides do not belong together.
bool is_unlikely(const Draft& draft) {
  constexpr double least_mean = -2.5;
  return sum_of(draft.log_probs) < least_mean * static_cast<double>(draft.log_probs.size());
}

}  // namespace

void recall(const Searcher& searcher, std::span<Quest> quests) {
  const memory::TranslationMemory& memory = *searcher.request().memory;
  const auto ids_of = [&](const std::string& target) {
    return encode_bare(searcher.rules().lexicon, target, tokenizer::Side::target);
  };
  std::vector<std::vector<search::Guide::Example>> examples(quests.size());
  std::vector<Searcher::Pair> pairs;
  for (size_t i = 0; i < quests.size(); ++i) {
    Quest& quest = quests[i];
    const markup::Segment segment = segment_of(quest.masked, quest.sentence);
    const std::optional<markup::Segment> found = memory.find(segment, quest.masked.language);
    const auto is_kept = [&](const WantedTerm& term) { return term.is_in(found->text); };
    if (found && (std::ranges::all_of(quest.sentence.terms, is_kept) || memory.holds(segment.text))) {
      const search::Ids ids = ids_of(found->text);
      quest.drafts = {{{.ids = ids, .log_probs = std::vector<float>(ids.size())}, ids, found->text}};
      quest.is_remembered = true;
      continue;
    }
    quest.examples = memory.find_near(segment, quest.masked.language);
    std::erase_if(quest.examples, [&](const auto& example) {
      return count_negations(example.source) != count_negations(segment.text);
    });
    for (const auto& [source, target, similarity] : quest.examples) {
      search::Ids ids = ids_of(target);
      if (ids.size() >= searcher.model().longest_target()) continue;
      if (examples[i].empty()) pairs.push_back({quest.other_source(source, searcher.rules()), ids});
      ids.push_back(model::end_of_sentence);
      examples[i].push_back({ids, std::vector<float>(ids.size(), usual_log_prob), similarity});
    }
  }
  const search::Hypotheses scored = searcher.score(pairs);
  for (size_t i = 0, next = 0; i < quests.size(); ++i) {
    if (examples[i].empty()) continue;
    const search::Hypothesis& nearest = scored[next++];
    std::vector<float>& log_probs = examples[i][0].log_probs = nearest.log_probs;
    log_probs.push_back(static_cast<float>(nearest.log_prob - sum_of(log_probs)));
    quests[i].guide.emplace(std::move(examples[i]));
  }
}

bool drop_misled_drafts(const Searcher& searcher, std::span<Quest> quests) {
  bool has_dropped = false;
  const auto drop = [&](Quest& quest) {
    quest.drafts.clear(), quest.is_vetted = false, has_dropped = true;
    if (quest.guide->caution > 1) {
      quest.guide.reset();
    } else {
      quest.guide->caution = second_caution;
    }
  };
  std::vector<Quest*> close;
  std::vector<Searcher::Pair> pairs;
  for (Quest& quest : quests) {
    if (!quest.guide || std::exchange(quest.is_vetted, true)) continue;
    if (is_misled(quest)) {
      drop(quest);
    } else if (const int64_t words = count_other_words(quest);
               words > 0 && (is_close(quest, words) || is_unlikely(quest.drafts.front()))) {
      close.push_back(&quest);
      pairs.push_back({quest.other_source(quest.examples.front().source, searcher.rules()), quest.drafts.front().ids});
    }
  }
  const search::Hypotheses scored = searcher.score(pairs);
  for (size_t i = 0; i < close.size(); ++i) {
    if (sum_of(close[i]->drafts.front().log_probs) - sum_of(scored[i].log_probs) < least_preference) drop(*close[i]);
  }
  return has_dropped;
}

}  // namespace nmt::translate
