#include "report/step_model.h"

#include <algorithm>
#include <cmath>

#include "report/questions.h"
#include "train/local/change_code.h"
#include "train/plan/link_plan.h"

namespace nmt::report {
namespace {

// Of a link's bits, what TCP over Ethernet leaves after headers and acknowledgements.
constexpr double payload_share = 0.95;

// What one TCP connection can have under way with Linux's default buffers.
constexpr double window_bytes = 3 << 20;

double bytes_of_type(const std::string& name) {
  return name == "int8" ? 1 + 4.0 / 128 : name == "bf16" || name == "fp16" ? 2 : 4;
}
double known_or(double value, double otherwise) { return std::isfinite(value) ? value : otherwise; }

// What a host can send to the others in a second.
double payload_rate(const ClusterShape& shape, const Network& network) {
  const double connections = (shape.hosts - 1) * shape.ranks / shape.hosts;
  return std::min(network.bits_per_second * payload_share / 8, connections * window_bytes / network.round_trip_seconds);
}

// The log does not give them. Their number matters only for the round trips.
double parts_for(double local_steps) {
  train::Settings settings;
  settings.local_steps = std::llround(std::min(local_steps, 1e6));
  return train::given_plan(settings, 2).parts;
}

}  // namespace

StepModel::StepModel(const JobHistory& job) {
  const Timing& timing = job.timing;
  const TimeShares shares = time_shares(timing);
  const double step = timing.seconds / timing.updates, ranks = static_cast<double>(timing.ranks.size());
  measured_ = {ranks, static_cast<double>(job.hosts()), timing.tokens / timing.updates};
  ranks_per_host_ = std::ceil(ranks / job.hosts());
  compute_ = step * (shares.compute + shares.stragglers);
  data_ = step * shares.data;
  saving_ = step * shares.checkpoints;
  if (job.number("max-time") > 0) max_seconds_ = job.number("max-time");
  // With local steps only the first host saves, and the shares are means over all.
  if (job.local_steps > 0 && max_seconds_) saving_ *= measured_.hosts;
  local_exchange_ = job.hosts() == 1 ? step * shares.network : 0;
  // On one host the job may have sent fp32, where between hosts it would send 16 bits.
  const bool would_narrow = job.hosts() == 1 && job.setting("wire") == "auto" && job.setting("precision") != "fp32";
  gradient_bytes_ = job.trained_parameters * bytes_of_type(would_narrow ? "bf16" : job.wire);
  weight_bytes_ = job.trained_parameters * bytes_of_type(would_narrow ? "bf16" : job.weights_wire);
  // An older log gets figures that are usual for the presets.
  embedding_share_ = known_or(job.embedding_parameters / job.parameters, 0.3);
  batch_rows_share_ = known_or(job.batch_vocabulary / job.vocabulary, 0.2);
  double flops = 0;
  for (const RankTime& rank : timing.ranks) flops += rank.flops;
  body_share_ = std::clamp(known_or(1 - 6 * job.embedding_parameters * timing.tokens / flops, 0.7), 0.0, 1.0);
  micro_tokens_ = known_or(job.number("micro-tokens"), measured_.batch_tokens);
  trained_parameters_ = job.trained_parameters;
  local_steps_ = job.local_steps;
  parts_ = parts_for(local_steps_);
  chooses_wire_ = job.setting("wire") == "auto";
  overlap_ = job.setting("no-overlap") != "true";
}

StepModel StepModel::planned_for(const ClusterShape& shape, const Network& network) const {
  if (shape.hosts == 1) return *this;
  train::Settings settings;
  settings.max_seconds = max_seconds_;
  if (!chooses_wire_) settings.wire = comm::Wire::bf16;  // Any type keeps the plan from choosing one.
  const train::LinkPlan plan =
      train::plan_for_link(settings, {.link = {payload_rate(shape, network), network.round_trip_seconds},
                                      .hosts = static_cast<int>(shape.hosts),
                                      .parameters = trained_parameters_,
                                      .update_seconds = std::fmax(compute_seconds(shape), 1e-6),
                                      .wire_bytes = (gradient_bytes_ + weight_bytes_) / 2 / trained_parameters_});
  StepModel planned = *this;
  planned.parts_ = plan.parts;
  planned.local_steps_ = planned.parts_ * static_cast<double>(plan.updates_a_turn);
  if (plan.rounds_to_int8)
    planned.gradient_bytes_ = planned.weight_bytes_ = trained_parameters_ * bytes_of_type("int8");
  return planned;
}

double StepModel::hosts_for(double ranks) const { return std::ceil(ranks / ranks_per_host_); }

double StepModel::compute_seconds(const ClusterShape& shape) const {
  return compute_ * shape.batch_tokens / measured_.batch_tokens * measured_.ranks / shape.ranks;
}

// Every rank reads the whole batch. Where no host waits for another, a save holds up only the first.
double StepModel::busy_seconds(const ClusterShape& shape) const {
  return compute_seconds(shape) + data_ * shape.batch_tokens / measured_.batch_tokens +
         saving_ / (is_local(shape) && max_seconds_ ? shape.hosts : 1) + (shape.ranks > 1 ? local_exchange_ : 0);
}

double StepModel::cycle_bytes(const ClusterShape& shape) const {
  return 2 * (shape.hosts - 1) / shape.hosts * trained_parameters_ * train::code_bytes_a_value;
}

double StepModel::cycle_seconds(const ClusterShape& shape, const Network& network) const {
  return cycle_bytes(shape) / payload_rate(shape, network) +
         parts_ * (shape.hosts > 2 ? 2 : 1) * network.round_trip_seconds;
}

// Under a limit of time, a slow link lengthens the cycle and not the step.
double StepModel::cycle_updates(const ClusterShape& shape, const Network& network) const {
  if (!is_local(shape)) return 0;
  return max_seconds_ ? std::max(local_steps_, cycle_seconds(shape, network) / busy_seconds(shape)) : local_steps_;
}

double StepModel::host_bytes(const ClusterShape& shape, const Network& network) const {
  if (is_local(shape)) return cycle_bytes(shape) / cycle_updates(shape, network);
  return (gradient_bytes_ + weight_bytes_) * (shape.hosts - 1) / shape.hosts;
}

// Gradients hide behind the last backward pass, and weights behind the first forward pass, but not behind the output
// layer: it is the first to finish a gradient, and the last to need a weight. The batch's embedding rows hide nowhere.
// Three messages must cross one after the other: the last gradients, the norms, and the first weights.
double StepModel::waiting_seconds(const ClusterShape& shape, const Network& network) const {
  if (shape.hosts == 1) return 0;
  if (is_local(shape))
    return max_seconds_ ? 0 : std::max(cycle_seconds(shape, network) / local_steps_ - busy_seconds(shape), 0.0);
  const double rate = payload_rate(shape, network), delay = 1.5 * network.round_trip_seconds;
  const double per_byte = (shape.hosts - 1) / shape.hosts / rate, compute = compute_seconds(shape);
  const double gradients = gradient_bytes_ * per_byte, weights = weight_bytes_ * per_byte;
  if (!overlap_) return gradients + weights + delay;
  // Heaps' law: the number of distinct words grows about as the square root of a text's length.
  const double bare =
      embedding_share_ * std::min(batch_rows_share_ * std::sqrt(shape.batch_tokens / measured_.batch_tokens), 1.0);
  const double forward = compute / std::ceil(shape.batch_tokens / shape.ranks / micro_tokens_) * body_share_ / 3;
  return std::max(gradients * bare, gradients - 2 * forward) + std::max(weights * bare, weights - forward) + delay;
}

double StepModel::step_seconds(const ClusterShape& shape, const Network& network) const {
  return busy_seconds(shape) + waiting_seconds(shape, network);
}

double StepModel::link_bits_for(const ClusterShape& shape, double round_trip_seconds, double seconds) const {
  double low = 1e3, high = 1e14;
  for (int round = 0; round < 40; ++round) {
    const double middle = std::sqrt(low * high);
    (step_seconds(shape, {middle, round_trip_seconds}) > seconds ? low : high) = middle;
  }
  return high;
}

}  // namespace nmt::report
