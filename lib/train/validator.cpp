#include "train/validator.h"

#include <array>
#include <limits>

#include "score/bleu.h"

namespace nmt::train {

ValidationSet load_validation_set(const corpus::ShardFolder& folder, int64_t max_length) {
  ValidationSet set{folder.path()};
  const int64_t everything = std::numeric_limits<int64_t>::max();
  corpus::BatchStream({{folder}}, {.batch_tokens = everything, .max_length = max_length, .shuffle = false})
      .next(set.batch);
  return set;
}

corpus::Batch load_training_sample(const std::vector<corpus::WeightedFolder>& data,
                                   corpus::BatchStream::Options options, const ValidationSet& like) {
  constexpr int64_t most_tokens = 4096;
  options.batch_tokens = std::min(like.batch.target_tokens, most_tokens);
  corpus::Batch sample;
  corpus::BatchStream(data, options).next(sample);
  return sample;
}

Validator::Validator(comm::Cluster& cluster, Replica& replica, tokenizer::Lexicon lexicon, float smoothing)
    : cluster_(cluster),
      replica_(replica),
      lexicon_(std::move(lexicon)),
      smoothing_(smoothing),
      totals_(replica.device().buffer(DType::f32, 1, 2)) {}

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
  replica_.compute_loss(own, {.totals = totals_, .smoothing = smoothing_});
  std::array<float, 2> totals{};
  device.download_now(totals.data(), totals_);
  std::array<double, 3> sums{totals[0], totals[1], 0};
  for (const corpus::PairView& pair : own) sums[2] += static_cast<double>(pair.target.size() + 1);
  cluster_.sum(sums);
  return {sums[0] / sums[2], sums[1] / sums[2]};
}

double Validator::bleu(std::span<const corpus::PairView> pairs) {
  if (!search_)
    search_.emplace(replica_.device(), replica_.model(), replica_.weights(), lexicon_, decode::SearchOptions{});
  const std::span<const corpus::PairView> own = own_share(pairs);
  std::vector<decode::Sentence> sources;
  for (const corpus::PairView& pair : own) sources.emplace_back(pair.source.begin(), pair.source.end());
  const auto results = search_->search(sources);
  score::BleuStats stats;
  for (size_t i = 0; i < own.size(); ++i)
    stats += score::bleu_stats(lexicon_.decode(results[i].front().ids), lexicon_.decode(own[i].target));
  std::vector<double> counts(stats.counts.begin(), stats.counts.end());
  cluster_.sum(counts);
  std::copy(counts.begin(), counts.end(), stats.counts.begin());
  return score::bleu_score(stats);
}

}  // namespace nmt::train
