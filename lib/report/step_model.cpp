#include "report/step_model.h"

#include <algorithm>
#include <cmath>

#include "report/questions.h"

namespace nmt::report {
namespace {

// Of a link's bits, what TCP over Ethernet leaves after headers and acknowledgements.
constexpr double payload_share = 0.95;

double bytes_of_type(const std::string& name) { return name == "bf16" || name == "fp16" ? 2 : 4; }
double known_or(double value, double otherwise) { return std::isfinite(value) ? value : otherwise; }

}  // namespace

StepModel::StepModel(const JobHistory& job) {
  const Timing& timing = job.timing;
  const TimeShares shares = time_shares(timing);
  const double step = timing.seconds / timing.updates, ranks = static_cast<double>(timing.ranks.size());
  measured_ = {ranks, timing.tokens / timing.updates, unknown};
  ranks_per_host_ = std::ceil(ranks / job.hosts());
  compute_ = step * (shares.compute + shares.stragglers);
  data_ = step * shares.data;
  saving_ = step * shares.checkpoints;
  local_exchange_ = job.hosts() == 1 ? step * shares.network : 0;
  gradient_bytes_ = job.trained_parameters * bytes_of_type(job.wire);
  weight_bytes_ = job.trained_parameters * bytes_of_type(job.precision);
  // An older log gets figures that are usual for the presets.
  embedding_share_ = known_or(job.embedding_parameters / job.parameters, 0.3);
  batch_rows_share_ = known_or(job.batch_vocabulary / job.vocabulary, 0.2);
  double flops = 0;
  for (const RankTime& rank : timing.ranks) flops += rank.flops;
  body_share_ = std::clamp(known_or(1 - 6 * job.embedding_parameters * timing.tokens / flops, 0.7), 0.0, 1.0);
  micro_tokens_ = known_or(job.number("micro-tokens"), measured_.batch_tokens);
  local_steps_ = known_or(job.number("local-steps"), 0);
  overlap_ = job.setting("no-overlap") != "true";
}

double StepModel::hosts(double ranks) const { return std::ceil(ranks / ranks_per_host_); }

// Gradients hide behind the last backward pass, and weights behind the first forward pass, but not behind the output
// layer: it is the first to finish a gradient, and the last to need a weight. The batch's embedding rows hide nowhere.
double StepModel::exposed_seconds(const ClusterShape& shape, double compute) const {
  const double count = hosts(shape.ranks);
  const double per_byte = (count - 1) / count * 8 / (shape.link_bits * payload_share);
  const double gradients = gradient_bytes_ * per_byte, weights = weight_bytes_ * per_byte;
  if (local_steps_ > 0 || !overlap_) return (gradients + weights) / std::max(local_steps_, 1.0);
  // Heaps' law: the number of distinct words grows about as the square root of a text's length.
  const double bare =
      embedding_share_ * std::min(batch_rows_share_ * std::sqrt(shape.batch_tokens / measured_.batch_tokens), 1.0);
  const double forward = compute / std::ceil(shape.batch_tokens / shape.ranks / micro_tokens_) * body_share_ / 3;
  return std::max(gradients * bare, gradients - 2 * forward) + std::max(weights * bare, weights - forward);
}

double StepModel::step_seconds(const ClusterShape& shape) const {
  const double growth = shape.batch_tokens / measured_.batch_tokens;
  const double compute = compute_ * growth * measured_.ranks / shape.ranks;
  // Every rank reads the whole batch.
  return compute + data_ * growth + saving_ + (shape.ranks > 1 ? local_exchange_ : 0) + exposed_seconds(shape, compute);
}

double StepModel::link_bits_for(double seconds) const {
  double low = 1e3, high = 1e14;
  for (int round = 0; round < 40; ++round) {
    const double middle = std::sqrt(low * high);
    (step_seconds({measured_.ranks, measured_.batch_tokens, middle}) > seconds ? low : high) = middle;
  }
  return high;
}

}  // namespace nmt::report
