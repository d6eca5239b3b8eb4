#include "train/validator.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/diagnostics.h"
#include "score/bleu.h"
#include "train/divergence.h"
#include "train/update/pair_cost.h"

namespace nmt::train {
namespace {

constexpr size_t sample_count = 3;

// It depends on the set alone, so it is the same in every job of a run.
score::ScoreTokens bleu_tokens_for(const ValidationSet& set, const tokenizer::Lexicon& lexicon) {
  constexpr int64_t enough_tokens = 20000;
  std::vector<std::string> references;
  for (const corpus::PairView& pair : evenly_chosen(set.batch.pairs, enough_tokens, 1))
    references.push_back(lexicon.decode(pair.target));
  return score::suitable_tokens(references);
}

ValidationPlan validation_plan_of(const RunSetup& setup) {
  std::vector<int64_t> tokens;
  tokens.reserve(setup.data.valid.size());
  for (const ValidationSet& set : setup.data.valid) tokens.push_back(set.batch.target_tokens);
  const corpus::PairCost whole = pair_cost(setup.model), trained = training_cost(setup.model, *setup.settings);
  return {*setup.settings, tokens, setup.data.epoch_updates(*setup.settings),
          (trained.source + trained.target) / (whole.source + whole.target)};
}

}  // namespace

Validator::Validator(comm::Cluster& cluster, RunSetup& setup, Replica& replica, Monitor& monitor)
    : cluster_(cluster),
      setup_(setup),
      replica_(replica),
      monitor_(monitor),
      plan_(validation_plan_of(setup)),
      ranks_by_bleu_(setup.settings->valid_metric == checkpoint::Metric::bleu) {
  cluster.together([&] {
    totals_ = replica.device().buffer(DType::f32, 1, 2);
    if (setup.data.valid.empty()) return;
    for (const ValidationSet& set : setup.data.valid) bleu_tokens_.push_back(bleu_tokens_for(set, setup.lexicon));
    corpus::BatchStream::Options options = stream_options(*setup.settings);
    options.batch_tokens = plan_.training_sample_tokens({.loss_tokens = INT64_MAX});
    corpus::BatchStream(setup.data.folders, options).next(training_sample_);
  });
}

Assessment Validator::validate(bool ends_run) {
  if (setup_.data.valid.empty()) return {};
  const Monitor::Scope scope = monitor_.enter(Phase::validating);
  RunState& state = setup_.state;
  plan_.begin(state.update(), pace(), state.validation);
  const Subsets& subsets = state.validation.subsets;
  Assessment first;
  for (size_t number = 0; number < setup_.data.valid.size(); ++number) {
    const ValidationSet& set = setup_.data.valid[number];
    const std::vector<corpus::PairView> pairs = evenly_chosen(set.batch.pairs, subsets.loss_tokens, sample_count);
    Validation result{.set = set.name,
                      .number = number,
                      .set_pairs = std::ssize(set.batch.pairs),
                      .pairs = std::ssize(pairs),
                      .losses = losses(pairs)};
    const Assessment assessment = assess(result.losses);
    add_translations(set, result);
    if (number == 0) {
      const checkpoint::ValidationScore score = score_of(result);
      if (state.rank_on(score.basis) && cluster_.is_root())
        note("validation now uses other pairs, so the best checkpoints so far are kept beside the best from here on");
      first = {score, assessment.beats_guessing};
      result.best = state.update() > 0 && state.is_new_best(score.merit());
      result.on_training_sample = losses(training_sample());
      if (ends_run) add_final_scores(set, result);
    }
    monitor_.record(result);
  }
  return first;
}

// Before the first update, a fifth of the devices' peak stands in for the speed of training.
Progress Validator::pace() const {
  if (setup_.state.update() > 0) return setup_.state.progress;
  const corpus::PairCost cost = training_cost(setup_.model, *setup_.settings);
  const double flops = 6 * (cost.source + cost.target) * static_cast<double>(setup_.settings->batch_tokens);
  return {.updates = monitor_.peak_flops() / 5 / flops, .seconds = 1};
}

checkpoint::ValidationScore Validator::score_of(const Validation& result) const {
  if (ranks_by_bleu_)
    return {checkpoint::Metric::bleu, result.bleu.value().score, "tok:" + result.bleu.value().tokenize};
  return {checkpoint::Metric::loss, result.losses.loss,
          result.pairs < result.set_pairs ? fmt::format("{} of {} pairs", result.pairs, result.set_pairs) : ""};
}

Validator::Pairs Validator::training_sample() const {
  const Pairs all = training_sample_.pairs;
  int64_t room = plan_.training_sample_tokens(setup_.state.validation.subsets);
  if (room >= training_sample_.target_tokens) return all;
  size_t count = 0;
  for (; count < all.size() && room > 0; ++count) room -= std::ssize(all[count].target) + 1;
  return all.first(count);
}

Assessment Validator::spot_check(const corpus::Batch& batch) {
  constexpr size_t pairs = 4;
  const Monitor::Scope scope = monitor_.enter(Phase::saving);
  return assess(losses(std::span(batch.pairs).first(std::min(batch.pairs.size(), pairs))));
}

Assessment Validator::assess(const Losses& losses) const {
  check_loss(setup_.state, losses.loss, setup_.model);
  return {.beats_guessing = losses.nll < std::log(setup_.model.vocabulary)};
}

Validator::Pairs Validator::own_share(Pairs pairs) const {
  const std::vector<double> speeds(cluster_.size(), 1.0);
  const corpus::PairRange range =
      corpus::rank_share(pairs, pair_cost(replica_.model().config()), speeds, cluster_.rank());
  return pairs.subspan(range.begin, range.end - range.begin);
}

Losses Validator::losses(Pairs pairs) {
  device::Device& device = replica_.device();
  const Pairs own = own_share(pairs);
  device.run(device::Zero{totals_});
  replica_.compute_loss(own, {.totals = totals_, .smoothing = setup_.settings->label_smoothing});
  std::array<float, 2> totals{};
  device.download_now(totals.data(), totals_);
  std::array<double, 3> sums{totals[0], totals[1], 0};
  for (const corpus::PairView& pair : own) sums[2] += static_cast<double>(pair.target.size() + 1);
  cluster_.sum(sums);
  return {sums[0] / sums[2], sums[1] / sums[2]};
}

// The BLEU that ranks checkpoints is nmt-translate's. The one that is only shown is greedy, and gives up early on a
// model that has not yet learnt to end a sentence.
search::SearchOptions Validator::search_options() const {
  search::SearchOptions options{.prunes = true};
  options.batch_tokens = search::usual_batch_tokens(replica_.device().traits(), options);  // and so its memory
  if (ranks_by_bleu_) return options;
  double ratio = 0;
  for (const ValidationSet& set : setup_.data.valid)
    ratio =
        std::max(ratio, static_cast<double>(set.batch.target_tokens) / static_cast<double>(set.batch.source_tokens));
  options.beam = 1;
  options.stops_loops = true;
  options.length_ratio = std::min(options.length_ratio, 1.25 * ratio);
  return options;
}

// A search that is only for show must not end the run, if it lacks memory or overflows.
std::optional<std::vector<std::string>> Validator::translate(Pairs own) {
  std::vector<std::span<const int32_t>> sources;
  for (const corpus::PairView& pair : own) sources.push_back(pair.source);
  try {
    const model::Weights& weights = replica_.model_weights();
    if (!engine_)
      engine_.emplace(
          std::make_shared<translate::Model>(replica_.device(), weights, replica_.model().config(), setup_.lexicon), 1);
    return engine_->translate(sources, search_options());
  } catch (const Error& error) {
    if (ranks_by_bleu_) throw;
    warn("this validation has no BLEU: {}", error.what());
    engine_.reset();
    return std::nullopt;
  }
}

std::optional<MeasuredBleu> Validator::bleu(Pairs pairs, size_t set_number, std::vector<Sample>* shown) {
  const Pairs own = own_share(pairs);
  const std::optional<std::vector<std::string>> translations = translate(own);
  const score::TokenOptions options{.tokens = bleu_tokens_[set_number]};
  score::BleuStats stats;
  for (size_t i = 0; translations && i < own.size(); ++i) {
    const std::string reference = setup_.lexicon.decode(own[i].target);
    stats += score::bleu_stats((*translations)[i], std::array<std::string_view, 1>{reference}, options);
  }
  std::vector<double> counts(stats.counts.begin(), stats.counts.end());
  counts.push_back(translations ? 0 : 1);
  cluster_.sum(counts);
  if (counts.back() > 0 || !translations) return std::nullopt;
  std::copy(counts.begin(), counts.end() - 1, stats.counts.begin());
  if (shown != nullptr) *shown = samples(pairs, own, *translations);
  return MeasuredBleu{score::bleu_score(stats), std::ssize(pairs), search_options().beam,
                      std::string(name_of(options.tokens))};
}

// On a small part of a set, BLEU differs more by chance than between models. Then only the samples are worth having.
void Validator::add_translations(const ValidationSet& set, Validation& result) {
  constexpr size_t fewest_pairs = 200, sample_pairs = 4 * sample_count;
  const Pairs all = set.batch.pairs;
  std::vector<Sample>* const shown = result.number == 0 ? &result.samples : nullptr;
  const auto pairs = evenly_chosen(all, setup_.state.validation.subsets.bleu_tokens, sample_count);
  if (pairs.size() >= std::min(fewest_pairs, all.size())) {
    result.bleu = bleu(pairs, result.number, shown);
  } else if (shown != nullptr) {
    bleu(evenly_chosen(all, 0, sample_pairs), result.number, shown);
  }
}

// The pairs do not depend on the run's length, so that any runs can be compared.
void Validator::add_final_scores(const ValidationSet& set, Validation& result) {
  constexpr int64_t most_tokens = 100000;
  const auto pairs = evenly_chosen(set.batch.pairs, most_tokens, sample_count);
  const int64_t count = std::ssize(pairs);
  result.final = {count, count == result.pairs ? result.losses : losses(pairs),
                  result.bleu && result.bleu->pairs == count ? result.bleu : bleu(pairs, 0, nullptr)};
  if (!result.bleu) result.bleu = result.final->bleu;
}

// From the shorter half, as those are read at a glance.
std::vector<Sample> Validator::samples(Pairs pairs, Pairs own, const std::vector<std::string>& own_translations) {
  std::vector<const corpus::PairView*> order;
  for (const corpus::PairView& pair : pairs) order.push_back(&pair);
  std::ranges::stable_sort(order, {}, [](const corpus::PairView* pair) { return pair->target.size(); });
  const size_t count = std::min(sample_count, order.size()), shorter = std::max(order.size() / 2, count);
  std::vector<Sample> chosen;
  for (size_t i = 0; i < count; ++i) {
    const corpus::PairView* const pair = order[(2 * i + 1) * shorter / (2 * count)];
    const ptrdiff_t place = pair - own.data();
    const std::string ours = place >= 0 && place < std::ssize(own) ? own_translations[place] : "";
    chosen.push_back({setup_.lexicon.decode(pair->source), setup_.lexicon.decode(pair->target),
                      join_list(cluster_.all_gather(ours), "")});
  }
  return chosen;
}

}  // namespace nmt::train
