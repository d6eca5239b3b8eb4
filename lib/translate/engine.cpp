#include "translate/engine.h"

#include <algorithm>

#include "base/hash.h"
#include "text/language.h"
#include "translate/check.h"
#include "translate/copies.h"
#include "translate/inventions.h"
#include "translate/recall.h"
#include "translate/restore.h"
#include "translate/steering.h"
#include "translate/variants.h"

namespace nmt::translate {
namespace {

using search::Hypotheses;
using search::Hypothesis;
using search::Method;

void check_request(const Request& request, const Model& model, size_t segments) {
  model.check_files();
  const bool fits = request.beam >= 1 && request.beam <= widest_beam && request.n_best >= 1 &&
                    request.n_best <= widest_beam && request.top_k >= 0 && request.temperature > 0 &&
                    request.batch_tokens >= 0 && (request.terms.empty() || request.terms.size() == segments);
  if (!fits) fail_usage("a setting of the request is out of its range");
  if ((request.glossary != nullptr || !request.terms.empty()) && !model.lexicon().has_tokenizer())
    fail(needs_tokenizer, "the model has no tokenizer, which terms need");
}

// What each word loses without a part of the source. An id counts for the word that its last byte is in, or else the
// next.
void take_losses(const Draft& draft, std::span<const float> log_probs, std::span<const Hypothesis> scored,
                 const tokenizer::Lexicon& lexicon, Rendering& rendering) {
  const std::vector<Word>& words = rendering.wording.words;
  for (Probe& probe : rendering.probes) probe.losses.assign(words.size(), 0);
  for (size_t id = 0, word = 0, before = 0; id < draft.ids.size(); ++id) {
    const size_t end = lexicon.decode(std::span(draft.spelt).first(id + 1)).size();
    while (word + 1 < words.size() && words[word].bytes.end <= (end > before ? end - 1 : end)) ++word;
    for (size_t i = 0; i < scored.size(); ++i)
      rendering.probes[i].losses[word] += log_probs[id] - scored[i].log_probs[id];
    before = end;
  }
}

// One call of Engine::translate(), step by step.
class Translation {
 public:
  explicit Translation(const Searcher& searcher) : searcher_(searcher), request_(searcher.request()) {}

  std::vector<Result> run(std::span<const markup::Segment> segments) {
    std::vector<Variants> variants;
    variants.reserve(segments.size());
    for (size_t i = 0; i < segments.size(); ++i) {
      const Variants& own = variants.emplace_back(segments[i], searcher_.rules(), request_.memory);
      for (const markup::Segment& variant : own.segments()) add(variant, i);
    }
    if (request_.memory != nullptr && !request_.samples) recall(searcher_, quests_);
    search(request_.progress);
    while (drop_misled_drafts(searcher_, quests_)) search({});
    if (!request_.samples) steer(searcher_, quests_);
    if (!request_.samples && searcher_.rules().protects) {
      replace_inventions(searcher_, quests_);
      replace_copies(searcher_, quests_);
    }
    read();
    probe();
    std::vector<Result> parts, results;
    for (const Answer& answer : answers_)
      (answer.place > 0 ? parts.back().alternatives : parts).push_back(finish(answer));
    for (std::span<Result> rest = parts; const Variants& own : variants) {
      results.push_back(own.join(rest.first(own.segments().size())));
      rest = rest.subspan(own.segments().size());
    }
    return results;
  }

 private:
  // One draft for each sentence of a segment.
  struct Answer {
    const Masked& masked;
    size_t place;  // among the segment's
    std::span<const Quest> quests;
    std::vector<const Draft*> drafts;
    std::vector<Rendering> renderings;
    std::vector<Issue> issues;
  };

  void add(const markup::Segment& variant, size_t index) {
    const Masked& masked = masked_.emplace_back(mask(
        variant, searcher_.rules(), request_.terms.empty() ? std::span<const memory::Term>() : request_.terms[index]));
    for (const MaskedSentence& sentence : masked.sentences) {
      quests_.push_back({masked, sentence});
      keys_.push_back(mix(request_.seed, request_.first_number + index));
    }
  }

  // For the sentences that have no draft.
  void search(const search::Progress& progress) {
    const search::SearchOptions options = searcher_.options(request_.samples ? Method::sample : Method::beam);
    std::vector<Searcher::Attempt> attempts;
    for (size_t i = 0; i < quests_.size(); ++i) {
      const Quest& quest = quests_[i];
      if (!quest.drafts.empty()) continue;
      search::Job job{.example = {quest.sentence.ids}, .options = options, .guide = quest.guide_or_null()};
      // A guide settles most choices, so half the beam does as well, and that pays for scoring its example.
      if (quest.guide && options.prunes && request_.n_best == 1) job.options.beam = (options.beam + 1) / 2;
      for (int draw = 0; draw < (request_.samples ? request_.n_best : 1); ++draw) {
        const std::vector<MaskedSentence>& all = quest.masked.sentences;
        job.example.key = mix(keys_[i], draw * all.size() + (&quest.sentence - all.data()));
        attempts.push_back({&quest, job, request_.n_best == 1});
      }
      // Pruning leaves few hypotheses, so a list is filled up from the plain search.
      // That is wider, as those of its hypotheses that would come before the first are left out.
      job.options.prunes = false, job.options.beam += 2;
      if (!request_.samples && request_.n_best > 1 && options.prunes) attempts.push_back({&quest, job});
    }
    std::vector<Drafts> found = searcher_.search(attempts, progress);
    for (size_t i = 0; i < found.size(); ++i) {
      Drafts& own = quests_[attempts[i].quest - quests_.data()].drafts;
      if (own.empty() || request_.samples) {
        std::ranges::move(found[i], std::back_inserter(own));
      } else {
        fill_list(own, found[i]);
      }
    }
  }

  // Answer N of a segment joins draft N of each of its sentences.
  void read() {
    for (std::span<const Quest> rest = quests_; const Masked& masked : masked_) {
      const std::span<const Quest> own = rest.first(masked.sentences.size());
      rest = rest.subspan(own.size());
      size_t count = 1;
      for (const Quest& quest : own) count = std::max(count, std::min<size_t>(quest.drafts.size(), request_.n_best));
      for (size_t place = 0; place < count; ++place) {
        Answer& answer = answers_.emplace_back(Answer{masked, place, own});
        for (const Quest& quest : own) {
          const MaskedSentence& sentence = quest.sentence;
          const Drafts& drafts = quest.drafts;
          const Draft& draft = *answer.drafts.emplace_back(&drafts[std::min(place, drafts.size() - 1)]);
          if (quest.is_invented && &draft == drafts.data())
            add_new_issues(answer.issues,
                           {{{Issue::Kind::invention, "the translation seems to be the model's own invention"}}});
          if (quest.is_copied && &draft == drafts.data())
            add_new_issues(answer.issues, {{{Issue::Kind::copy, "the model copied its source"}}});
          if (!quest.is_remembered) check_sentence(sentence, draft, answer.issues);
          Rendering& rendering = answer.renderings.emplace_back(Rendering{read_output(masked, sentence, draft.said)});
          rendering.probes = choose_probes(sentence, rendering.wording.words, request_.aligns);
        }
      }
    }
  }

  // Scores each draft without each part that its probes hide, all in one run. A name in its place keeps the sentence
  // whole, so that the words next to it lose little.
  void probe() {
    std::vector<Searcher::Pair> pairs;
    for (const Answer& answer : answers_) {
      for (size_t i = 0; i < answer.renderings.size(); ++i) {
        for (const Probe& probe : answer.renderings[i].probes) {
          const Respelling hiding{probe.hidden, "X"};
          pairs.push_back({ids_with(answer.masked, answer.masked.sentences[i], {&hiding, 1}, searcher_.rules()),
                           answer.drafts[i]->ids});
        }
        if (needs_own_score(answer, i)) pairs.push_back({answer.masked.sentences[i].ids, answer.drafts[i]->ids});
      }
    }
    const Hypotheses scored = searcher_.score(pairs);
    for (std::span<const Hypothesis> rest = scored; Answer & answer : answers_) {
      for (size_t i = 0; i < answer.renderings.size(); ++i) {
        const size_t count = answer.renderings[i].probes.size();
        const bool is_scored = needs_own_score(answer, i);
        if (count > 0)
          take_losses(*answer.drafts[i], is_scored ? rest[count].log_probs : answer.drafts[i]->log_probs,
                      rest.first(count), searcher_.rules().lexicon, answer.renderings[i]);
        rest = rest.subspan(count + (is_scored ? 1 : 0));
      }
    }
  }

  // A probe must be set against what the model thinks alone.
  static bool needs_own_score(const Answer& answer, size_t sentence) {
    const Quest& quest = answer.quests[sentence];
    return !answer.renderings[sentence].probes.empty() && quest.is_remembered;
  }

  Result finish(const Answer& answer) const {
    const Masked& masked = answer.masked;
    Result result = restore(masked, answer.renderings, request_.aligns);
    add_new_issues(result.issues, answer.issues);
    check_segment(masked, result.segment, searcher_.rules().source_language, result.issues);
    result.tokens.source = result.tokens.unknown = masked.foreign_words.size();
    for (size_t i = 0; i < masked.sentences.size(); ++i) {
      const MaskedSentence& sentence = masked.sentences[i];
      result.score += answer.drafts[i]->score / static_cast<double>(masked.sentences.size());
      result.tokens +=
          {sentence.ids.size(), static_cast<uint64_t>(std::ranges::count(sentence.ids, tokenizer::Vocabulary::unk)),
           answer.drafts[i]->ids.size(),
           static_cast<uint64_t>(std::ranges::count(sentence.terms, false, &WantedTerm::is_name))};
    }
    result.tokens.remembered = std::ranges::count(answer.quests, true, &Quest::is_remembered);
    result.is_from_memory = !answer.quests.empty() && result.tokens.remembered == answer.quests.size();
    return result;
  }

  const Searcher& searcher_;
  const Request& request_;
  std::deque<Masked> masked_;  // of each variant
  std::vector<Quest> quests_;
  std::vector<uint64_t> keys_;  // for each quest, that of its segment's samples
  std::vector<Answer> answers_;
};

}  // namespace

std::vector<Result> Engine::translate(std::span<const markup::Segment> segments, const Request& request) {
  check_request(request, *model_, segments.size());
  std::vector<Result> results = Translation(Searcher(*model_, scheduler_, request)).run(segments);
  model_->check_files();
  return results;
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
  const Searcher searcher(*model_, scheduler_, request);
  const search::SearchOptions options = searcher.options(Method::score);
  const MaskRules& rules = searcher.rules();
  std::vector<PairScore> scores(pairs.size());
  std::vector<search::Job> jobs;
  for (size_t i = 0; i < pairs.size(); ++i) {
    auto& [source, target, log_probs, score] = scores[i];
    const bool has_tag = !text::language_tag_at(pairs[i][0]).empty();
    source = rules.lexicon.encode((has_tag ? "" : rules.language_tag) + std::string(pairs[i][0]));
    target = rules.lexicon.encode(pairs[i][1], tokenizer::Side::target);
    if (source.size() > model_->longest_source() || target.size() > model_->longest_target()) {
      score = -HUGE_VAL;
    } else {
      jobs.push_back({{source, target}, options});
    }
  }
  std::vector<Hypotheses> found = scheduler_.run(jobs, request.stop);
  model_->check_files();
  auto next = found.begin();
  for (PairScore& pair : scores) {
    if (std::isinf(pair.score)) continue;
    pair.score = next->front().score;
    pair.log_probs = std::move((next++)->front().log_probs);
  }
  return scores;
}

}  // namespace nmt::translate
