// The questions about the recipe: the learning rate and the batch size.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/questions.h"

namespace nmt::report {
namespace {

std::string explain_schedule(const JobHistory& job) {
  const std::string kind = job.setting("schedule"), warmup = job.setting("warmup");
  if (kind.empty()) return "";
  return fmt::format(" --lr {} sets the peak{}; --warmup {} makes it rise {}; after that --schedule {} {}.",
                     job.setting("lr"),
                     job.setting("scale-lr") == "true" ? ", which --scale-lr fits to the batch"
                     : job.local_steps > 0             ? ", which local steps raise unless it is given"
                                                       : "",
                     warmup, warmup == "auto" ? "over the first part of the run" : "over that many updates", kind,
                     kind == "linear"         ? "takes it to 0 at the run's limit"
                     : kind == "inverse-sqrt" ? "lowers it as the inverse square root of the update number"
                                              : "holds it");
}

}  // namespace

Answer answer_learning_rate(const History& run) {
  Answer answer{"learning_rate", "What did the learning rate do?"};
  const JobHistory& job = run.jobs.back();
  const auto peak = std::ranges::max_element(run.train, {}, &TrainPoint::rate);
  if (peak == run.train.end() || std::isnan(peak->rate + run.train.back().rate)) {
    answer.text = "No rate has been logged." + explain_schedule(job);
    return answer;
  }
  const double last = run.train.back().rate;
  answer.brief = fmt::format("{:.3g} to {:.3g}", peak->rate, last);
  answer.text = fmt::format("The highest logged rate was {:.3g}, at update {}, and the last {:.3g}.{}", peak->rate,
                            show_count(peak->update), last, explain_schedule(job));
  if (run.train.size() < 5) answer.caveat = "The log has few records, and may have missed the peak; lower --log-every.";
  if (job.number("warmup") > run.update()) {
    answer.text += " The warm-up is not over.";
    if (job.end_reason == "limit") answer.advice = "The run ended within its warm-up: use --warmup auto.";
  }
  Fields settings;
  Table changes{"Changed on resuming", {{"setting", "at update", "from", "to"}}};
  for (const char* name : {"lr", "scale-lr", "warmup", "schedule", "max-updates", "max-epochs", "max-time"}) {
    if (job.settings.contains(name)) settings[name] = job.setting(name);
    for (size_t i = 1; i < run.jobs.size() && changes.rows.size() <= 20; ++i) {
      const std::string before = run.jobs[i - 1].setting(name), after = run.jobs[i].setting(name);
      if (before != after)
        changes.rows.push_back({fmt::format("--{}", name), show_count(run.jobs[i].from_update), before, after});
    }
  }
  if (changes.rows.size() > 1) answer.tables.push_back(changes);
  answer.figures.update({{"peak", peak->rate}, {"peak_update", peak->update}, {"last", last}, {"settings", settings}});
  return answer;
}

Answer answer_batch_size(const History& run) {
  constexpr double enough_samples = 5;
  Answer answer{"batch_size", "Would a larger batch still pay?", "unknown"};
  const Timing& timing = run.timed_job().timing;
  const double batch = timing.tokens / timing.updates;
  // The scale grows as the loss falls, so only the later half of the run counts.
  double samples = 0, variance = 0, signal = 0, squares = 0;
  for (auto point = run.noise.rbegin(); point != run.noise.rend(); ++point) {
    if (point->update <= run.update() / 2 && samples >= enough_samples) break;
    samples += point->samples;
    variance += point->samples * point->variance;
    signal += point->samples * point->signal;
    squares += point->samples * (point->signal * point->signal + point->deviation * point->deviation);
  }
  answer.figures.update({{"batch_tokens", batch}, {"samples", samples}});
  if (samples < enough_samples || !(variance > 0)) {
    answer.text = "Unknown.";
    answer.caveat = run.jobs.back().local_steps > 0 ? "The gradient's noise is not measured with --local-steps."
                    : samples >= enough_samples
                        ? "The gradients of its micro-batches are too alike to measure their noise."
                        : fmt::format("The log has {} of the gradient's noise, and {} are needed.",
                                      show_count(samples, "sample"), enough_samples);
    answer.figures["noise_scale"] = unknown;
    return answer;
  }
  variance /= samples;
  signal /= samples;
  // Two standard errors. The variance errs with the signal, and the other way: their sum is the update's own norm.
  const double error = 2 * std::sqrt(std::max(squares / samples - signal * signal, 0.0) / (samples - 1));
  const auto scale_at = [&](double assumed) {
    return assumed > 0 ? std::max(variance + (signal - assumed) * batch, 0.0) / assumed : INFINITY;
  };
  const double scale = scale_at(signal), low = scale_at(signal + error), high = scale_at(signal - error);
  // The number of updates that reach a given loss is proportional to 1 + scale / batch.
  const auto updates_needed = [&](double factor) {
    return std::isinf(scale) ? 1 / factor : (1 + scale / (factor * batch)) / (1 + scale / batch);
  };
  answer.verdict = low > batch ? "yes" : high < batch ? "no" : "unknown";
  const std::string estimate = std::isinf(low)    ? "too large to measure at this batch size"
                               : std::isinf(high) ? fmt::format("at least {} tokens", show_scaled(low, ""))
                                                  : fmt::format("about {} tokens ({} to {})", show_scaled(scale, ""),
                                                                show_scaled(low, ""), show_scaled(high, ""));
  answer.brief = answer.verdict + (std::isinf(low)    ? ""
                                   : std::isinf(high) ? ", over " + show_scaled(low, "")
                                                      : ", scale " + show_scaled(scale, ""));
  answer.text = fmt::format(
      "{} Larger batches pay up to the gradient noise scale, which is {}, judging from {}. This run's batches have {} "
      "tokens. With twice that, the same loss would take about {} as many updates, and {} as many tokens. Fewer "
      "updates save time only if you add ranks, or if the network is the limit.",
      answer.verdict == "yes"  ? "Yes."
      : answer.verdict == "no" ? "Hardly."
                               : "Perhaps.",
      estimate, show_count(samples, "sample"), show_count(batch), show_percent(updates_needed(2)),
      show_percent(2 * updates_needed(2)));
  if (answer.verdict == "unknown") answer.caveat = "The estimate is too rough to say which of the two is larger.";
  if (run.jobs.back().setting("no-shuffle") == "true")
    answer.caveat = "With --no-shuffle the batches are not random, as the estimate assumes.";
  answer.figures.update({{"noise_scale", scale},
                         {"noise_scale_low", low},
                         {"noise_scale_high", high},
                         {"updates_at_double", updates_needed(2)}});
  return answer;
}

}  // namespace nmt::report
