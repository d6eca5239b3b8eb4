#include "translate/inventions.h"

#include <algorithm>
#include <numeric>

#include "translate/steering.h"

namespace nmt::translate {
namespace {

double knob2(const char* name, double usual) { return getenv(name) != nullptr ? atof(getenv(name)) : usual; }

// Means of log-probabilities. An invention must choose its own words, so it is never very likely, and only the drafts
// below the first figure are tested. A translation then owes more than the second to its source.
const double sure_mean = knob2("SURE", -0.6), least_support = knob2("SUPPORT", 1.0);
const float contrast = knob2("CONTRAST", 0.7);

double mean_of(const std::vector<float>& log_probs) {
  return std::accumulate(log_probs.begin(), log_probs.end(), 0.0) / std::max<double>(1, std::ssize(log_probs));
}

// Which one it is hardly matters, nor in which language.
search::Ids unrelated_source(const Quest& quest, const MaskRules& rules) {
  return ids_with(quest.masked, quest.sentence,
                  {{{{0, quest.sentence.shown.size()}, getenv("UNREL") ? getenv("UNREL") : "It was so."}}}, rules);
}

bool is_supported(const search::Hypothesis& own, const search::Hypothesis& under_unrelated) {
  return mean_of(own.log_probs) - mean_of(under_unrelated.log_probs) > least_support;
}

}  // namespace

void replace_inventions(const Searcher& searcher, std::span<Quest> quests) {
  std::vector<Quest*> suspects;
  std::vector<Searcher::Pair> tests;
  for (Quest& quest : quests) {
    const Draft& first = quest.drafts.front();
    if (mean_of(first.log_probs) >= sure_mean || first.ending != search::Ending::natural) continue;
    suspects.push_back(&quest);
    tests.push_back({unrelated_source(quest, searcher.rules()), first.ids});
  }
  const search::Hypotheses verdicts = searcher.score(tests);

  std::deque<search::PhraseConstraints> constraints;
  std::vector<Searcher::Attempt> attempts;
  for (size_t i = 0; i < suspects.size(); ++i) {
    Quest& quest = *suspects[i];
    if (getenv("SHOW"))
      fmt::print(stderr, "T\t{:.2f}\t{:.2f}\t{}\t{}\t{}\n", mean_of(quest.drafts[0].log_probs),
                 mean_of(quest.drafts[0].log_probs) - mean_of(verdicts[i].log_probs), quest.drafts[0].ids.size(),
                 quest.sentence.shown, quest.drafts[0].said);
    if (is_supported(quest.drafts.front(), verdicts[i]) || tests[i].source == quest.sentence.ids) continue;
    quest.is_invented = true;
    search::Job job{{quest.sentence.ids}, searcher.options(search::Method::beam), nullptr, tests[i].source};
    job.options.contrast = contrast, job.options.prunes = false;
    if (!quest.sentence.masks.empty() || !quest.sentence.terms.empty())
      job.constraints = &constraints.emplace_back(constraints_for(quest, quest.drafts.front(), searcher.model()));
    attempts.push_back({&quest, job});
  }
  std::vector<Drafts> found = searcher.search(attempts);

  std::vector<Searcher::Pair> pairs;
  for (size_t i = 0; i < found.size(); ++i) {
    const auto& [quest, job] = attempts[i];
    for (Draft& draft : found[i]) charge(searcher, *quest, draft);
    found[i] = {std::ranges::max(found[i], {}, &Draft::score)};
    pairs.push_back({quest->sentence.ids, found[i][0].ids});
    pairs.push_back({{job.unrelated.begin(), job.unrelated.end()}, found[i][0].ids});
  }
  const search::Hypotheses scored = searcher.score(pairs);
  for (size_t i = 0; i < found.size(); ++i) {
    Quest& quest = quests[attempts[i].quest - quests.data()];
    Draft& draft = found[i][0];
    const search::Hypothesis& own = scored[2 * i];
    if (getenv("SHOW"))
      fmt::print(stderr, "C\t{:.2f}\t{:.2f}\t{}\t{}\t{}\n", mean_of(own.log_probs),
                 mean_of(own.log_probs) - mean_of(scored[2 * i + 1].log_probs), quest.sentence.shown,
                 quest.drafts[0].said, draft.said);
    if (draft.ending != search::Ending::natural || !is_supported(own, scored[2 * i + 1])) continue;
    draft.log_prob = own.log_prob, draft.log_probs = own.log_probs, draft.score = own.score;
    charge(searcher, quest, draft);
    fill_list(found[i], quest.drafts);
    quest.drafts = std::move(found[i]);
    quest.is_invented = false;
  }
}

}  // namespace nmt::translate
