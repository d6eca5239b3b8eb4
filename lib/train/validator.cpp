#include "train/validator.h"

#include <array>
#include <cmath>

#include "score/bleu.h"
#include "train/divergence.h"

namespace nmt::train {

Validator::Validator(comm::Cluster& cluster, const RunSetup& setup, Replica& replica, Monitor& monitor)
    : cluster_(cluster), setup_(setup), replica_(replica), monitor_(monitor) {
  constexpr int64_t most_sample_tokens = 4096;
  cluster.together([&] {
    totals_ = replica.device().buffer(DType::f32, 1, 2);
    if (setup.data.valid.empty()) return;
    corpus::BatchStream::Options options = stream_options(*setup.settings);
    options.batch_tokens = std::min(setup.data.valid.front().batch.target_tokens, most_sample_tokens);
    corpus::BatchStream(setup.data.folders, options).next(training_sample_);
  });
}

Assessment Validator::validate() {
  const Monitor::Scope scope = monitor_.enter(Phase::validating);
  const checkpoint::Metric metric = setup_.settings->valid_metric;
  Assessment first;
  for (size_t number = 0; number < setup_.data.valid.size(); ++number) {
    const ValidationSet& set = setup_.data.valid[number];
    Validation result{set.name, number, losses(set.batch.pairs)};
    const Assessment assessment = assess(result.losses);
    if (metric == checkpoint::Metric::bleu) result.bleu = bleu(set.batch.pairs);
    if (number == 0) {
      const checkpoint::ValidationScore score{metric, result.bleu.value_or(result.losses.loss)};
      first = {score, assessment.beats_guessing};
      result.best = setup_.state.update() > 0 && setup_.state.is_new_best(score.merit());
      result.on_training_sample = losses(training_sample_.pairs);
    }
    monitor_.record(result);
  }
  return first;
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

std::span<const corpus::PairView> Validator::own_share(std::span<const corpus::PairView> pairs) const {
  const std::vector<double> speeds(cluster_.size(), 1.0);
  const corpus::PairRange range =
      corpus::rank_share(pairs, pair_cost(replica_.model().config()), speeds, cluster_.rank());
  return pairs.subspan(range.begin, range.end - range.begin);
}

Losses Validator::losses(std::span<const corpus::PairView> pairs) {
  device::Device& device = replica_.device();
  const std::span<const corpus::PairView> own = own_share(pairs);
  device.run(device::Zero{totals_});
  replica_.compute_loss(own, {.totals = totals_, .smoothing = setup_.settings->label_smoothing});
  std::array<float, 2> totals{};
  device.download_now(totals.data(), totals_);
  std::array<double, 3> sums{totals[0], totals[1], 0};
  for (const corpus::PairView& pair : own) sums[2] += static_cast<double>(pair.target.size() + 1);
  cluster_.sum(sums);
  return {sums[0] / sums[2], sums[1] / sums[2]};
}

double Validator::bleu(std::span<const corpus::PairView> pairs) {
  if (!search_)
    search_.emplace(replica_.device(), replica_.model(), replica_.weights(), setup_.lexicon, decode::SearchOptions{});
  const std::span<const corpus::PairView> own = own_share(pairs);
  std::vector<decode::Sentence> sources;
  for (const corpus::PairView& pair : own) sources.emplace_back(pair.source.begin(), pair.source.end());
  const auto results = search_->search(sources);
  score::BleuStats stats;
  for (size_t i = 0; i < own.size(); ++i)
    stats += score::bleu_stats(setup_.lexicon.decode(results[i].front().ids), setup_.lexicon.decode(own[i].target));
  std::vector<double> counts(stats.counts.begin(), stats.counts.end());
  cluster_.sum(counts);
  std::copy(counts.begin(), counts.end(), stats.counts.begin());
  return score::bleu_score(stats);
}

}  // namespace nmt::train
