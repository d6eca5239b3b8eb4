#include "translate/engine.h"

#include <algorithm>

#include "base/hash.h"
#include "text/language.h"
#include "translate/check.h"
#include "translate/restore.h"

namespace nmt::translate {
namespace {

using search::Hypotheses;
using search::Hypothesis;
using search::Method;

void check_request(const Request& request, const Model& model, size_t segments) {
  const bool fits = request.beam >= 1 && request.beam <= widest_beam && request.n_best >= 1 &&
                    request.n_best <= widest_beam && request.top_k >= 0 && request.temperature > 0 &&
                    request.batch_tokens >= 0 && (request.terms.empty() || request.terms.size() == segments);
  if (!fits) fail_usage("a setting of the request is out of its range");
  const std::string& own = model.header().target_language;
  if (!request.language.empty() && !own.empty() && !text::is_same_language(request.language, own))
    fail_usage(other_language, "the model translates into {}, not {}", own, request.language);
  if ((request.glossary != nullptr || !request.terms.empty()) && !model.lexicon().has_tokenizer())
    fail(needs_tokenizer, "the model has no tokenizer, which terms need");
}

// A stored length penalty was chosen for the usual search. Scores of pairs and samples stay comparable between models.
search::SearchOptions options_of(const Request& request, const Model& model, Method method) {
  const std::optional<double> stored =
      method == Method::beam && !request.gnmt_norm ? model.header().length_penalty : std::nullopt;
  return {.method = method,
          .beam = request.beam,
          .prunes = request.prunes,
          .stops_loops = request.protects && model.lexicon().has_tokenizer(),
          .gnmt_norm = request.gnmt_norm,
          .length_penalty = request.length_penalty.value_or(stored.value_or(1)),
          .top_k = method == Method::sample ? request.top_k : 0,
          .temperature = method == Method::sample ? request.temperature : 1,
          .batch_tokens = request.batch_tokens};
}

// The first stays first, and the others follow by their scores, if those are no higher.
void fill_list(Hypotheses& list, const Hypotheses& others) {
  for (const Hypothesis& other : others) {
    if (other.score <= list.front().score && std::ranges::count(list, other.ids, &Hypothesis::ids) == 0)
      list.push_back(other);
  }
  std::ranges::stable_sort(list, std::greater(), &Hypothesis::score);
}

// Takes the penalties off, and puts the likeliest first. A score would not do for that: it favours length, so a
// hypothesis could win by rambling on after an unlikely phrase.
Hypotheses judged(Hypotheses all, const search::Job& job, bool keeps_first) {
  for (Hypothesis& one : all) {
    one.log_prob -= job.constraints->penalty_of(one.ids);
    one.score = job.options.score_of(one.log_prob, std::ssize(one.ids) + 1);
  }
  Hypotheses list{keeps_first ? all.front() : std::ranges::max(all, {}, &Hypothesis::log_prob)};
  fill_list(list, all);
  return list;
}

// What each word loses without a part of the source. An id counts for the word that its last byte is in, or else the
// next.
void take_losses(const Hypothesis& hypothesis, std::span<const Hypotheses> scored, const tokenizer::Lexicon& lexicon,
                 Rendering& rendering) {
  const std::vector<Word>& words = rendering.wording.words;
  const size_t skipped = lexicon.prefix(tokenizer::Side::target).size();
  for (Probe& probe : rendering.probes) probe.losses.assign(words.size(), 0);
  for (size_t id = 0, word = 0, before = 0; skipped + id < scored[0][0].log_probs.size(); ++id) {
    const size_t end = lexicon.decode(std::span(hypothesis.ids).first(id + 1)).size();
    while (word + 1 < words.size() && words[word].bytes.end <= (end > before ? end - 1 : end)) ++word;
    for (size_t i = 0; i < scored.size(); ++i)
      rendering.probes[i].losses[word] += hypothesis.log_probs[id] - scored[i][0].log_probs[skipped + id];
    before = end;
  }
}

// One call of Engine::translate(), step by step.
class Translation {
 public:
  Translation(const Model& model, search::Scheduler& scheduler, const Request& request)
      : model_(model),
        scheduler_(scheduler),
        request_(request),
        rules_{.lexicon = model.lexicon(),
               .most_ids = model.longest_source(),
               .knows_formats = model.header().knows_formats,
               .knows_escapes = model.header().knows_escapes,
               .protects = request.protects && model.lexicon().has_tokenizer(),
               .splits = request.splits,
               .language_tag = model.tag_for(request.language),
               .glossary = request.glossary} {}

  std::vector<Result> run(std::span<const markup::Segment> segments) {
    masked_.reserve(segments.size());
    for (size_t i = 0; i < segments.size(); ++i)
      masked_.push_back(
          mask(segments[i], rules_, request_.terms.empty() ? std::span<const memory::Term>() : request_.terms[i]));
    std::vector<Hypotheses> found = search();
    if (!request_.samples) constrain(found);
    read(found);
    probe();
    std::vector<Result> results;
    results.reserve(segments.size());
    for (Answer& answer : answers_) {
      const bool is_alternative = answer.segment < results.size();
      (is_alternative ? results.back().alternatives : results).push_back(finish(answer));
    }
    return results;
  }

 private:
  // One hypothesis for each sentence of a segment.
  struct Answer {
    size_t segment;
    std::vector<const Hypothesis*> hypotheses;
    std::vector<Rendering> renderings;
    std::vector<Issue> issues;
  };

  // The hypotheses of each sentence of each segment, or its samples.
  std::vector<Hypotheses> search() {
    const search::SearchOptions options =
        options_of(request_, model_, request_.samples ? Method::sample : Method::beam);
    std::vector<search::Job> jobs;
    std::vector<size_t> starts;  // of each sentence's jobs
    for (size_t index = 0; index < masked_.size(); ++index) {
      const std::vector<MaskedSentence>& sentences = masked_[index].sentences;
      const uint64_t key = mix(request_.seed, request_.first_number + index);
      for (size_t i = 0; i < sentences.size(); ++i) {
        starts.push_back(jobs.size());
        search::Job job{{sentences[i].ids}, options};
        if (request_.samples) {
          for (int draw = 0; draw < request_.n_best; ++draw)
            jobs.emplace_back(job).example.key = mix(key, draw * sentences.size() + i);
          continue;
        }
        jobs.push_back(job);
        // Pruning leaves few hypotheses, so a list is filled up from the plain search.
        // That is wider, as those of its hypotheses that would come before the first are left out.
        job.options.prunes = false, job.options.beam += 2;
        if (request_.n_best > 1 && options.prunes) jobs.push_back(job);
      }
    }
    std::vector<Hypotheses> results = scheduler_.run(jobs, request_.stop), found;
    starts.push_back(jobs.size());
    for (size_t i = 0; i + 1 < starts.size(); ++i) {
      Hypotheses& own = found.emplace_back(std::move(results[starts[i]]));
      for (size_t job = starts[i] + 1; job < starts[i + 1]; ++job)
        request_.samples ? own.push_back(std::move(results[job].front())) : fill_list(own, results[job]);
    }
    return found;
  }

  // A sentence is searched again, with constraints, only if the model's own choice lacks a mask token or a term.
  void constrain(std::vector<Hypotheses>& found) {
    std::deque<search::PhraseConstraints> constraints;
    std::vector<search::Job> jobs;
    std::vector<Hypotheses*> lists;
    auto list = found.begin();
    for (const Masked& masked : masked_) {
      for (const MaskedSentence& sentence : masked.sentences) {
        Hypotheses& own = *list++;
        std::vector<search::Phrase> phrases = sentence.terms;
        for (const Mask& mask : sentence.masks) phrases.push_back(mask.phrase);
        if (phrases.empty()) continue;
        const search::Job job{{sentence.ids},
                              options_of(request_, model_, Method::beam),
                              &constraints.emplace_back(phrases, model_.id_texts())};
        if (job.constraints->penalty_of(own.front().ids) == 0) {
          own = judged(std::move(own), job, /*keeps_first=*/true);
        } else {
          jobs.push_back(job);
          lists.push_back(&own);
        }
      }
    }
    std::vector<Hypotheses> again = scheduler_.run(jobs, request_.stop);
    for (size_t i = 0; i < jobs.size(); ++i) {
      again[i].push_back(lists[i]->front());
      Hypotheses best = judged(std::move(again[i]), jobs[i], /*keeps_first=*/false);
      fill_list(best, judged(std::move(*lists[i]), jobs[i], /*keeps_first=*/true));
      *lists[i] = std::move(best);
    }
  }

  // Answer N of a segment joins hypothesis N of each of its sentences.
  void read(std::span<const Hypotheses> found) {
    for (size_t index = 0; index < masked_.size(); ++index) {
      const Masked& masked = masked_[index];
      const std::span<const Hypotheses> own = found.first(masked.sentences.size());
      found = found.subspan(own.size());
      size_t count = 1;
      for (const Hypotheses& all : own) count = std::max(count, std::min<size_t>(all.size(), request_.n_best));
      for (size_t place = 0; place < count; ++place) {
        Answer& answer = answers_.emplace_back(Answer{index});
        for (size_t i = 0; i < own.size(); ++i) {
          const Hypothesis& hypothesis = *answer.hypotheses.emplace_back(&own[i][std::min(place, own[i].size() - 1)]);
          const std::string said = model_.lexicon().decode(hypothesis.ids);
          check_sentence(masked.sentences[i], hypothesis, said, answer.issues);
          Rendering& rendering =
              answer.renderings.emplace_back(Rendering{read_output(masked, masked.sentences[i], said)});
          rendering.probes = choose_probes(masked.sentences[i], rendering.wording.words, request_.aligns);
        }
      }
    }
  }

  // Scores each hypothesis without each part that its probes hide, all in one run.
  void probe() {
    const std::span<const int32_t> prefix = model_.lexicon().prefix(tokenizer::Side::target);
    std::deque<search::Ids> sides;
    std::vector<search::Job> jobs;
    for (const Answer& answer : answers_) {
      const Masked& masked = masked_[answer.segment];
      for (size_t i = 0; i < answer.renderings.size(); ++i) {
        if (answer.renderings[i].probes.empty()) continue;
        search::Ids& target = sides.emplace_back(prefix.begin(), prefix.end());
        target.insert(target.end(), answer.hypotheses[i]->ids.begin(), answer.hypotheses[i]->ids.end());
        target.resize(std::min(target.size(), model_.longest_target()));
        for (const Probe& probe : answer.renderings[i].probes) {
          jobs.push_back({{sides.emplace_back(ids_without(masked, masked.sentences[i], probe.hidden, rules_)), target},
                          options_of(request_, model_, Method::score)});
        }
      }
    }
    const std::vector<Hypotheses> scored = scheduler_.run(jobs, request_.stop);
    std::span<const Hypotheses> rest = scored;
    for (Answer& answer : answers_) {
      for (size_t i = 0; i < answer.renderings.size(); ++i) {
        const size_t count = answer.renderings[i].probes.size();
        if (count > 0) take_losses(*answer.hypotheses[i], rest.first(count), model_.lexicon(), answer.renderings[i]);
        rest = rest.subspan(count);
      }
    }
  }

  Result finish(const Answer& answer) const {
    const Masked& masked = masked_[answer.segment];
    Result result = restore(masked, answer.renderings, request_.aligns);
    result.issues.insert(result.issues.end(), answer.issues.begin(), answer.issues.end());
    const std::string& own = model_.header().target_language;
    check_segment(masked, result.segment, own.empty() ? request_.language : own, result.issues);
    for (size_t i = 0; i < masked.sentences.size(); ++i) {
      const search::Ids& ids = masked.sentences[i].ids;
      result.score += answer.hypotheses[i]->score / static_cast<double>(masked.sentences.size());
      result.tokens += {ids.size(), static_cast<uint64_t>(std::ranges::count(ids, tokenizer::Vocabulary::unk)),
                        answer.hypotheses[i]->ids.size()};
    }
    return result;
  }

  const Model& model_;
  search::Scheduler& scheduler_;
  const Request& request_;
  MaskRules rules_;
  std::vector<Masked> masked_;  // of each segment
  std::vector<Answer> answers_;
};

}  // namespace

std::vector<Result> Engine::translate(std::span<const markup::Segment> segments, const Request& request) {
  check_request(request, *model_, segments.size());
  return Translation(*model_, scheduler_, request).run(segments);
}

std::vector<std::string> Engine::translate(std::span<const std::span<const int32_t>> sources,
                                           const search::SearchOptions& options) {
  std::vector<search::Job> jobs;
  for (const std::span<const int32_t> source : sources) jobs.push_back({{source}, options});
  std::vector<std::string> translations;
  for (const Hypotheses& found : scheduler_.run(jobs))
    translations.push_back(model_->lexicon().decode(found.front().ids));
  return translations;
}

std::vector<PairScore> Engine::score(std::span<const std::array<std::string_view, 2>> pairs, const Request& request) {
  check_request(request, *model_, pairs.size());
  std::vector<PairScore> scores(pairs.size());
  std::vector<search::Job> jobs;
  for (size_t i = 0; i < pairs.size(); ++i) {
    auto& [source, target, log_probs, score] = scores[i];
    source = model_->lexicon().encode(pairs[i][0]);
    target = model_->lexicon().encode(pairs[i][1], tokenizer::Side::target);
    if (source.size() > model_->longest_source() || target.size() > model_->longest_target()) {
      score = -HUGE_VAL;
    } else {
      jobs.push_back({{source, target}, options_of(request, *model_, Method::score)});
    }
  }
  std::vector<Hypotheses> found = scheduler_.run(jobs, request.stop);
  auto next = found.begin();
  for (PairScore& pair : scores) {
    if (std::isinf(pair.score)) continue;
    pair.score = next->front().score;
    pair.log_probs = std::move((next++)->front().log_probs);
  }
  return scores;
}

}  // namespace nmt::translate
