// The questions about what the model learnt: convergence, overfitting, the learning rate and the batch size.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/questions.h"

namespace nmt::report {
namespace {

// In nats a token, which is 2% of the perplexity.
constexpr double clear_change = 0.02;
constexpr size_t enough_validations = 4;

const ValidPoint& best_validation(const History& run) {
  return *std::min_element(run.valid.begin(), run.valid.end(),
                           [](const ValidPoint& a, const ValidPoint& b) { return a.nll < b.nll; });
}

// The lowest validation loss up to this update, read off a line between validations.
double best_nll_by(const History& run, double update) {
  double best = run.valid.front().nll;
  for (size_t i = 1; i < run.valid.size() && run.valid[i - 1].update < update; ++i) {
    const ValidPoint &before = run.valid[i - 1], &after = run.valid[i];
    const double part = std::min((update - before.update) / (after.update - before.update), 1.0);
    best = std::min(best, before.nll + part * (after.nll - before.nll));
  }
  return best;
}

// How much of the last quarter's fall in loss is due to a linear decay of the learning rate, and not to learning.
// The decay lowers the loss by the same amount in each quarter of a run, while learning slows down: it gives about the
// same amount each time the run's length doubles. Comparing the second quarter with the last separates the two.
// A short run can look like pure decay while it is still learning, hence `least_epochs` and the cap of `most`.
double gain_from_decay(const History& run, double last_quarter_gain) {
  constexpr double most = 0.1, least_epochs = 5;
  const double end = run.valid.back().update;
  if (run.jobs.back().setting("schedule") != "linear" || run.valid.front().update > end / 4 || run.train.empty() ||
      !(run.train.back().epoch >= least_epochs)) {
    return 0;
  }
  const double second_quarter_gain = best_nll_by(run, end / 4) - best_nll_by(run, end / 2);
  const double learnt = std::max(second_quarter_gain - last_quarter_gain, 0.0) * std::log(4.0 / 3) / std::log(1.5);
  return std::min(std::max(last_quarter_gain - learnt, 0.0), most);
}

// Over the records that end in (from, to], with dropout on.
double mean_training_nll(const History& run, double from, double to) {
  double sum = 0, weight = 0;
  for (const TrainPoint& point : run.train) {
    if (point.update <= from || point.update > to || std::isnan(point.nll)) continue;
    sum += point.nll * point.updates;
    weight += point.updates;
  }
  return weight > 0 ? sum / weight : unknown;
}

double training_nll_near(const History& run, double update) {
  const auto after =
      std::find_if(run.train.begin(), run.train.end(), [&](const TrainPoint& point) { return point.update >= update; });
  return after == run.train.end() ? unknown : mean_training_nll(run, 0.9 * update, after->update);
}

// How the losses have moved since the best validation.
struct Drift {
  double valid_rise, training_fall;

  explicit Drift(const History& run) {
    const ValidPoint &best = best_validation(run), &last = run.valid.back();
    valid_rise = last.nll - best.nll;
    training_fall = best.train_nll - last.train_nll;
    if (std::isnan(training_fall))
      training_fall = training_nll_near(run, best.update) - training_nll_near(run, last.update);
  }

  bool has_worsened() const { return valid_rise > clear_change; }
  // Unstable training raises both losses; overfitting raises only the validation loss.
  bool is_overfitting() const { return has_worsened() && training_fall > -valid_rise / 4; }
};

std::string longer_limits(const History& run) {
  const JobHistory& job = run.jobs.back();
  std::vector<std::string> flags;
  for (const char* name : {"max-updates", "max-epochs"}) {
    if (job.number(name) > 0) flags.push_back(fmt::format("--{} {:.12g}", name, 2 * job.number(name)));
  }
  if (job.number("max-time") > 0)
    flags.push_back(fmt::format("--max-time {:.0f}s", std::ceil(2 * job.number("max-time"))));
  if (run.running) return "";
  if (job.end_reason == "patience") return "Keep training: resume with a higher --patience.";
  if (job.end_reason != "limit" || flags.empty()) return "Keep training: the same command resumes the run.";
  return fmt::format("Train longer: run the same command with {}.", join_list(flags, " "));
}

// Within the first epoch no pair has been seen before, so training loss is held-out loss.
void judge_without_validation(const History& run, Answer& answer) {
  const double end = run.update();
  const double fall = mean_training_nll(run, end / 2, 0.75 * end) - mean_training_nll(run, 0.75 * end, end);
  answer.caveat = run.valid.empty() ? "Nothing was validated; give --valid DIR, and a --valid-every within the run."
                                    : "There is only one validation; lower --valid-every.";
  answer.text = std::isnan(fall)
                    ? "The log is too short to tell."
                    : fmt::format("Training loss {} by {} nats from the third quarter of the run to the last.",
                                  fall >= 0 ? "fell" : "rose", show_fixed(std::abs(fall), 3));
  if (fall > clear_change && run.train.back().epoch <= 1) {
    answer.verdict = "undertrained";
    answer.text = "No. " + answer.text + " That was in the first epoch, so it measures new text.";
    answer.advice = longer_limits(run);
  } else if (!std::isnan(fall)) {
    answer.text = "Unknown. " + answer.text + " That does not show how the model does on new text.";
  }
}

void judge_by_validation(const History& run, Answer& answer) {
  const JobHistory& job = run.jobs.back();
  const ValidPoint &best = best_validation(run), &last = run.valid.back();
  const double gain = best_nll_by(run, 0.75 * last.update) - best.nll;
  const double from_decay = gain_from_decay(run, gain);
  const std::string of_decay =
      from_decay > gain / 10
          ? fmt::format(" About {} of that comes from the decay of the learning rate.", show_percent(from_decay / gain))
          : "";
  const Drift drift(run);
  const std::string perplexity = show_fixed(std::exp(best.nll), 2), change = show_percent(1 - std::exp(-gain));
  answer.figures.add("last_quarter_gain", gain).add("gain_from_decay", from_decay);
  if (run.valid.size() < enough_validations)
    answer.caveat = fmt::format("There are only {} validations; lower --valid-every.", run.valid.size());
  if (drift.is_overfitting()) {
    answer.verdict = "overfitted";
    answer.text = fmt::format("It is past its best: validation perplexity was {} at update {}, and has risen to {}.",
                              perplexity, show_count(best.update), show_fixed(std::exp(last.nll), 2));
    answer.advice = fmt::format(
        "Use the best checkpoint, of update {}. Next time raise --dropout (it was {}), add data, or stop with "
        "--patience 3.",
        show_count(best.update), job.settings.contains("dropout") ? job.setting("dropout") : "not logged");
  } else if (gain - from_decay > clear_change) {
    answer.verdict = "undertrained";
    answer.text = fmt::format("No. Validation perplexity still fell by {} in the last quarter of the run, to {}.{}",
                              change, perplexity, of_decay);
    answer.advice = longer_limits(run);
  } else if (drift.has_worsened()) {
    answer.text = fmt::format(
        "Unknown. Validation perplexity has risen from {} to {}, and training loss "
        "has risen too, so training is unstable.",
        perplexity, show_fixed(std::exp(last.nll), 2));
    answer.advice = "Stabilise the training: lower --lr, or use --schedule linear.";
  } else if (run.valid.size() < enough_validations) {
    answer.text = fmt::format("Unknown. The best validation perplexity is {}.", perplexity);
  } else if (best.nll > 0.9 * std::log(job.vocabulary)) {
    answer.verdict = "stalled";
    answer.text = fmt::format("No. Validation perplexity is stuck at {}; guessing at random would give {}.", perplexity,
                              show_count(job.vocabulary));
    answer.advice = "The model does not learn: check --lr and --warmup, and that the pairs are aligned.";
  } else {
    answer.verdict = "converged";
    if (gain > clear_change)
      answer.caveat =
          "The loss was still falling, but no faster than the decay of the learning rate explains. Only a longer run "
          "can confirm that more training would not help.";
    answer.text = fmt::format(
        "Yes, for this recipe. Validation perplexity fell by {} in the last quarter of the run.{} The best is {}, at "
        "update {}.",
        change, of_decay, perplexity, show_count(best.update));
  }
}

std::string explain_schedule(const JobHistory& job) {
  const std::string kind = job.setting("schedule"), warmup = job.setting("warmup");
  if (kind.empty()) return "";
  return fmt::format(" --lr {} sets the peak{}; --warmup {} makes it rise {}; after that --schedule {} {}.",
                     job.setting("lr"), job.setting("scale-lr") == "true" ? ", which --scale-lr fits to the batch" : "",
                     warmup, warmup == "auto" ? "over the first part of the run" : "over that many updates", kind,
                     kind == "linear"         ? "takes it to 0 at the run's limit"
                     : kind == "inverse-sqrt" ? "lowers it as the inverse square root of the update number"
                                              : "holds it");
}

}  // namespace

Answer answer_convergence(const History& run) {
  Answer answer{"convergence", "Is the model fully trained?", "unknown"};
  if (run.jobs.back().end_reason == "diverged") {
    answer.verdict = "diverged";
    answer.text = fmt::format("No. The run diverged at update {}.", show_count(run.update()));
    answer.advice = "Resume with a lower --lr, a longer --warmup, or --clip 1.";
  } else if (run.valid.size() < 2) {
    judge_without_validation(run, answer);
  } else {
    judge_by_validation(run, answer);
  }
  answer.brief = answer.verdict;
  answer.figures.add("validations", std::ssize(run.valid));
  if (run.valid.empty()) return answer;
  const ValidPoint& best = best_validation(run);
  double bleu = unknown;
  for (const ValidPoint& point : run.valid) bleu = std::fmax(bleu, point.bleu);
  answer.brief += fmt::format(", ppl {}", show_fixed(std::exp(best.nll), 2));
  if (!std::isnan(bleu)) answer.text += fmt::format(" The best validation BLEU is {}.", show_fixed(bleu, 1));
  answer.figures.add("best_update", best.update)
      .add("best_perplexity", std::exp(best.nll))
      .add("last_perplexity", std::exp(run.valid.back().nll))
      .add("best_bleu", bleu);
  return answer;
}

Answer answer_overfitting(const History& run) {
  Answer answer{"overfitting", "Is it overfitting?", "unknown"};
  if (run.valid.empty()) {
    answer.text = "Unknown.";
    answer.caveat = "Nothing was validated.";
    return answer;
  }
  const ValidPoint &best = best_validation(run), &last = run.valid.back();
  const Drift drift(run);
  if (run.valid.size() == 1) {
    answer.text = "Unknown.";
    answer.caveat = "One validation shows no trend. ";
  } else if (drift.is_overfitting()) {
    answer.verdict = "yes";
    answer.text =
        fmt::format("Yes. Since update {}, validation loss has risen by {} nats, and training loss has changed by {}.",
                    show_count(best.update), show_fixed(drift.valid_rise, 3), show_fixed(-drift.training_fall, 3));
    if (last.bleu > best.bleu)
      answer.text += " BLEU has still risen, so choose the best checkpoint with --valid-metric bleu.";
  } else {
    answer.verdict = "no";
    answer.text = drift.has_worsened() ? "No. Validation loss has risen, but so has training loss."
                                       : "No. Validation loss is at or near its best.";
  }
  answer.brief = answer.verdict;
  if (std::isnan(last.train_nll)) {
    answer.caveat += "This log has training loss only with dropout on, so it cannot be compared with validation loss.";
  } else {
    answer.text += fmt::format(
        " Without dropout or smoothing, the loss is {} on pairs that it trained on, and {} on validation pairs.",
        show_fixed(last.train_nll, 3), show_fixed(last.nll, 3));
    answer.brief += fmt::format(", gap {}", show_fixed(last.nll - last.train_nll, 2));
  }
  if (answer.caveat.ends_with(' ')) answer.caveat.pop_back();
  answer.figures.add("train_nll", last.train_nll)
      .add("valid_nll", last.nll)
      .add("gap", last.nll - last.train_nll)
      .add("valid_rise", drift.valid_rise)
      .add("train_fall", drift.training_fall);
  return answer;
}

Answer answer_learning_rate(const History& run) {
  Answer answer{"learning_rate", "What did the learning rate do?"};
  const JobHistory& job = run.jobs.back();
  const auto peak = std::max_element(run.train.begin(), run.train.end(),
                                     [](const TrainPoint& a, const TrainPoint& b) { return a.rate < b.rate; });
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
  answer.figures.add("peak", peak->rate).add("peak_update", peak->update).add("last", last).add("settings", settings);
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
  answer.figures.add("batch_tokens", batch).add("samples", samples);
  if (samples < enough_samples || !(variance > 0)) {
    answer.text = "Unknown.";
    answer.caveat =
        run.jobs.back().number("local-steps") > 0 ? "The gradient's noise is not measured with --local-steps."
        : samples >= enough_samples ? "The gradients of its micro-batches are too alike to measure their noise."
                                    : fmt::format("The log has {} of the gradient's noise, and {} are needed.",
                                                  show_count(samples, "sample"), enough_samples);
    answer.figures.add("noise_scale", unknown);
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
  answer.figures.add("noise_scale", scale)
      .add("noise_scale_low", low)
      .add("noise_scale_high", high)
      .add("updates_at_double", updates_needed(2));
  return answer;
}

}  // namespace nmt::report
