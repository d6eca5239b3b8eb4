#include "translate/inventions.h"

#include <algorithm>
#include <numeric>

#include "translate/check.h"
#include "translate/steering.h"

namespace nmt::translate {
namespace {

// These three are log-probabilities a token. An invention must choose its own words, so it is never very likely, and
// only the drafts below `sure` are tested: about one in a hundred on news.
constexpr double sure = -0.6, most_support_needed = 1.6, most_loss = 0.2;
constexpr float contrast = 0.7;

double mean_of(std::span<const float> log_probs) {
  return std::accumulate(log_probs.begin(), log_probs.end(), 0.0) / std::max<double>(1, std::ssize(log_probs));
}

double mean_of(const search::Hypothesis& one) { return mean_of(one.log_probs); }

// Which one it is hardly matters, nor in which language.
search::Ids unrelated_source(const Quest& quest, const MaskRules& rules) {
  return quest.other_source("It was so.", rules);
}

// Whether it is much likelier for its own source. The likelier it is, the less proof it needs.
bool is_supported(const search::Hypothesis& own, const search::Hypothesis& for_unrelated) {
  return mean_of(own) - mean_of(for_unrelated) > std::min(0.9 - 0.75 * mean_of(own), most_support_needed);
}

std::vector<Quest*> find_inventions(const Searcher& searcher, std::span<Quest> quests) {
  std::vector<Quest*> suspects, found;
  std::vector<Searcher::Pair> tests;
  for (Quest& quest : quests) {
    const Draft& first = quest.drafts.front();
    // A memory's wording is unlikely too, and recall.cpp has tested it.
    if (quest.guide || mean_of(first) >= sure || first.ending != search::Ending::natural) continue;
    // A term makes a draft unlikely, but no invention.
    if (!quest.own_log_probs.empty() && mean_of(quest.own_log_probs) >= sure) continue;
    search::Ids source = unrelated_source(quest, searcher.rules());
    if (source == quest.sentence.ids) continue;
    suspects.push_back(&quest);
    tests.push_back({std::move(source), first.ids});
  }
  const search::Hypotheses verdicts = searcher.score(tests);
  for (size_t i = 0; i < suspects.size(); ++i) {
    if (!is_supported(suspects[i]->drafts.front(), verdicts[i])) found.push_back(suspects[i]);
  }
  return found;
}

}  // namespace

// An invention keeps to a topic, of which an unrelated source knows nothing. So the source that the second search is
// set against is the invention itself, which draws the model to just those words.
void replace_inventions(const Searcher& searcher, std::span<Quest> quests) {
  const std::vector<Quest*> invented = find_inventions(searcher, quests);
  std::deque<search::PhraseConstraints> constraints;
  std::deque<search::Ids> rivals;
  std::vector<Searcher::Attempt> attempts;
  for (const Quest* const quest : invented) {
    search::Job job = second_search(searcher, *quest, constraints);
    job.rival = rivals.emplace_back(quest->other_source(quest->drafts.front().said, searcher.rules()));
    job.options.contrast = contrast;
    attempts.push_back({quest, job});
  }
  std::vector<Drafts> found = searcher.search(attempts);

  std::vector<Searcher::Pair> pairs;
  for (size_t i = 0; i < found.size(); ++i) {
    for (Draft& draft : found[i]) charge(searcher, *invented[i], draft);
    found[i] = {std::ranges::max(found[i], {}, &Draft::score)};
    pairs.push_back({invented[i]->sentence.ids, found[i][0].ids});
    pairs.push_back({unrelated_source(*invented[i], searcher.rules()), found[i][0].ids});
  }
  const search::Hypotheses scored = searcher.score(pairs);
  for (size_t i = 0; i < found.size(); ++i) {
    Quest& quest = *invented[i];
    Draft& draft = found[i][0];
    draft.log_prob = scored[2 * i].log_prob, draft.log_probs = scored[2 * i].log_probs;
    quest.is_invented = draft.ending != search::Ending::natural || !is_supported(draft, scored[2 * i + 1]) ||
                        mean_of(draft) < mean_of(quest.drafts.front()) - most_loss ||
                        is_copy(quest.sentence.shown, draft.said);
    if (quest.is_invented) continue;
    charge(searcher, quest, draft);
    fill_list(found[i], quest.drafts);
    quest.drafts = std::move(found[i]);
  }
}

}  // namespace nmt::translate
