#include "translate/steering.h"

#include <algorithm>

#include "text/terms.h"

namespace nmt::translate {
namespace {

std::vector<search::Phrase> mask_phrases(const MaskedSentence& sentence) {
  std::vector<search::Phrase> phrases;
  for (const Mask& mask : sentence.masks) phrases.push_back(mask.phrase);
  return phrases;
}

// A model copies a foreign word of its source, and inflects it. So it puts a term that stands there in the right place,
// and does not say its own word as well. One that has its final form does better by the constraints alone.
// So does a plural, as a singular in its place would be copied too.
search::Ids source_with_terms(const Quest& quest, const MaskRules& rules) {
  std::vector<Respelling> changes;
  for (const WantedTerm& term : quest.sentence.terms) {
    if (!term.inflects || term.is_plural || term.is_in(quest.drafts.front().said)) continue;
    changes.push_back({term.shown, term.shown.begin == 0 ? text::capitalised(term.phrase.text) : term.phrase.text});
  }
  return ids_with(quest.masked, quest.sentence, changes, rules);
}

// A memory's wording may leave no room for a term, so such a sentence is searched both with its guide and without.
bool has_rival_aims(const Quest& quest) {
  return quest.guide && std::ranges::any_of(quest.sentence.terms, [&](const WantedTerm& term) {
           return !term.is_in(quest.drafts.front().said);
         });
}

bool needs_steering(const Quest& quest) { return !quest.sentence.masks.empty() || !quest.sentence.terms.empty(); }

// Asks for the mask tokens, and for each term but those that the best draft has in another form.
search::PhraseConstraints constraints_for(const Quest& quest, const Model& model) {
  const Draft& draft = quest.drafts.front();
  std::vector<search::Phrase> phrases;
  for (const WantedTerm& term : quest.sentence.terms) {
    if (!term.is_in(draft.said) || text::has_term(draft.said, term.phrase.text)) phrases.push_back(term.phrase);
  }
  std::ranges::copy(mask_phrases(quest.sentence), std::back_inserter(phrases));
  return {phrases, model.id_texts()};
}

}  // namespace

search::Job second_search(const Searcher& searcher, const Quest& quest,
                          std::deque<search::PhraseConstraints>& constraints) {
  search::Job job{{quest.sentence.ids}, searcher.options(search::Method::beam)};
  job.options.prunes = false;
  if (needs_steering(quest)) job.constraints = &constraints.emplace_back(constraints_for(quest, searcher.model()));
  return job;
}

double charge(const Searcher& searcher, const Quest& quest, Draft& draft) {
  double price = 0;
  if (!quest.sentence.masks.empty())
    price = search::PhraseConstraints(mask_phrases(quest.sentence), searcher.model().id_texts()).penalty_of(draft.ids);
  for (const WantedTerm& term : quest.sentence.terms) price += term.is_in(draft.said) ? 0 : term.phrase.price();
  draft.log_prob -= price;
  draft.score = searcher.options(search::Method::beam).score_of(draft.log_prob, std::ssize(draft.ids) + 1);
  return price;
}

void steer(const Searcher& searcher, std::span<Quest> quests) {
  std::deque<search::PhraseConstraints> constraints;
  std::deque<search::Ids> sources;
  std::vector<Searcher::Attempt> attempts;
  for (Quest& quest : quests) {
    if (quest.is_remembered || !needs_steering(quest)) continue;
    const double price = charge(searcher, quest, quest.drafts.front());
    Drafts others(quest.drafts.begin() + 1, quest.drafts.end());
    for (Draft& other : others) charge(searcher, quest, other);
    quest.drafts.resize(1);
    fill_list(quest.drafts, others);
    if (price == 0) continue;
    attempts.push_back({&quest,
                        {{sources.emplace_back(source_with_terms(quest, searcher.rules()))},
                         searcher.options(search::Method::beam),
                         &constraints.emplace_back(constraints_for(quest, searcher.model())),
                         {},
                         quest.guide_or_null()}});
    if (!has_rival_aims(quest)) continue;
    attempts.push_back(attempts.back());
    attempts.back().job.guide = nullptr;
  }
  std::vector<Drafts> found = searcher.search(attempts);

  // Only the true source can tell whether a term fits. The likeliest wins, and not the best score: that favours length,
  // so a draft could win by rambling on after an unlikely phrase.
  const size_t most_judged = std::max<int>(searcher.request().n_best, 3);
  std::vector<Searcher::Pair> pairs;
  std::vector<std::pair<const Quest*, Draft*>> judged;
  for (size_t i = 0; i < found.size(); ++i) {
    Quest& quest = quests[attempts[i].quest - quests.data()];
    for (Draft& draft : found[i]) charge(searcher, quest, draft);
    std::ranges::stable_sort(found[i], std::greater(), &Draft::log_prob);
    if (std::ranges::equal(attempts[i].job.example.source, quest.sentence.ids) && !has_rival_aims(quest)) continue;
    found[i].resize(std::min(found[i].size(), most_judged));
    for (Draft& draft : found[i]) pairs.push_back({quest.sentence.ids, draft.ids}), judged.emplace_back(&quest, &draft);
    // What a guide has added to the first draft's probability must not count against them.
    if (!quest.guide) continue;
    pairs.push_back({quest.sentence.ids, quest.drafts.front().ids});
    judged.emplace_back(&quest, &quest.drafts.front());
  }
  const search::Hypotheses scored = searcher.score(pairs);
  for (size_t i = 0; i < judged.size(); ++i) {
    const auto [quest, draft] = judged[i];
    draft->log_prob = scored[i].log_prob, draft->log_probs = scored[i].log_probs;
    charge(searcher, *quest, *draft);
  }
  for (size_t i = 0; i < found.size(); ++i) {
    Quest& quest = quests[attempts[i].quest - quests.data()];
    Drafts& own = quest.drafts;
    quest.own_log_probs = own.front().log_probs;
    std::erase_if(found[i], [&](const Draft& draft) { return draft.ids == own.front().ids; });
    found[i].push_back(own.front());
    Drafts list{std::ranges::max(found[i], {}, &Draft::log_prob)};
    fill_list(list, found[i]);
    fill_list(list, own);
    own = std::move(list);
  }
}

}  // namespace nmt::translate
