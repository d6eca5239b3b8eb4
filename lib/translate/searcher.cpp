#include "translate/searcher.h"

#include <algorithm>

#include "device/processor.h"
#include "translate/letters.h"

namespace nmt::translate {

using search::Method;

void fill_list(Drafts& list, const Drafts& others) {
  for (const Draft& other : others) {
    if (other.score <= list.front().score && std::ranges::count(list, other.ids, &Draft::ids) == 0)
      list.push_back(other);
  }
  std::ranges::stable_sort(list, std::greater(), &Draft::score);
}

Searcher::Searcher(const Model& model, search::Scheduler& scheduler, const Request& request)
    : model_(model),
      scheduler_(scheduler),
      request_(request),
      direction_(model.directions().choose(request.source_language, request.language)),
      rules_{.lexicon = direction_.lexicon,
             .most_ids = model.longest_source(),
             .knows_formats = model.header().knows_formats,
             .knows_escapes = model.header().knows_escapes,
             .protects = request.protects && model.lexicon().has_tokenizer(),
             .splits = request.splits,
             .language_tag = direction_.tag,
             .source_language = direction_.source,
             .language = direction_.target,
             .glossary = request.glossary} {}

// A stored length penalty was chosen for the usual search. Scores of pairs and samples stay comparable between models.
search::SearchOptions Searcher::options(Method method) const {
  const std::optional<double> stored =
      method == Method::beam && !request_.gnmt_norm ? model_.header().length_penalty : std::nullopt;
  // With one row a sentence, VNNI computes all the logits of a batch sooner than they can be estimated.
  const bool estimates_pay = request_.beam > 1 || !device::this_processor().vnni;
  return {.method = method,
          .beam = request_.beam,
          .prunes = request_.prunes,
          .estimates_logits = model_.precision() == device::Precision::int8 && estimates_pay,
          .stops_loops = rules_.protects,
          .gnmt_norm = request_.gnmt_norm,
          .length_penalty = request_.length_penalty.value_or(stored.value_or(1)),
          .top_k = method == Method::sample ? request_.top_k : 0,
          .temperature = method == Method::sample ? request_.temperature : 1,
          .batch_tokens = request_.batch_tokens};
}

std::vector<Drafts> Searcher::search(std::span<const Attempt> attempts, const search::Progress& progress) const {
  std::vector<search::Job> jobs(attempts.size());
  std::ranges::transform(attempts, jobs.begin(), &Attempt::job);
  for (const int32_t tag : rules_.lexicon.prefix(tokenizer::Side::target)) {
    for (search::Job& job : jobs) job.example.target_tag = tag;
  }
  std::vector<Drafts> found;
  for (search::Hypotheses& hypotheses : scheduler_.run(jobs, request_.stop, progress)) {
    if (attempts[found.size()].wants_only_best) hypotheses.resize(1);
    Drafts& drafts = found.emplace_back();
    for (search::Hypothesis& hypothesis : hypotheses)
      drafts.push_back({hypothesis, hypothesis.ids, model_.lexicon().decode(hypothesis.ids)});
  }
  if (rules_.protects) spell_unknown_capitals(*this, attempts, found);
  return found;
}

search::Hypotheses Searcher::score(std::span<const Pair> pairs) const {
  const std::span<const int32_t> prefix = rules_.lexicon.prefix(tokenizer::Side::target);
  std::deque<search::Ids> targets;
  std::vector<search::Job> jobs;
  for (const auto& [source, target] : pairs) {
    search::Ids& whole = targets.emplace_back(prefix.begin(), prefix.end());
    whole.insert(whole.end(), target.begin(), target.end());
    whole.resize(std::min(whole.size(), model_.longest_target()));
    jobs.push_back({{source, whole}, options(Method::score)});
  }
  search::Hypotheses scored;
  for (search::Hypotheses& found : scheduler_.run(jobs, request_.stop)) {
    search::Hypothesis& one = scored.emplace_back(std::move(found.front()));
    for (size_t i = 0; i < prefix.size(); ++i) one.log_prob -= one.log_probs[i];
    one.log_probs.erase(one.log_probs.begin(), one.log_probs.begin() + std::ssize(prefix));
    one.ids = pairs[scored.size() - 1].target;
    one.log_probs.resize(one.ids.size());
    one.score = options(Method::beam).score_of(one.log_prob, std::ssize(one.ids) + 1);
  }
  return scored;
}

}  // namespace nmt::translate
