// The questions about what the model learnt: convergence and overfitting.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/decay.h"
#include "report/questions.h"

namespace nmt::report {
namespace {

// In nats a token, which is 2% of the perplexity.
constexpr double clear_change = 0.02;
// Of a run of twice the length. Near convergence its estimate tends to be high, by about `clear_change`.
constexpr double worthwhile_gain = 2 * clear_change;
constexpr size_t enough_validations = 4;

const ValidPoint& best_validation(const History& run) {
  return *std::ranges::min_element(run.valid, {}, &ValidPoint::nll);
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

// Whether more training would pay.
struct Outlook {
  double gain;                // the fall of the best loss in the last quarter of the run
  double from_decay = 0;      // the part of that which the falling rate explains
  double doubling = unknown;  // what a run of twice the length would gain
  double error = unknown;

  explicit Outlook(const History& run)
      : gain(best_nll_by(run, 0.75 * run.valid.back().update) - best_validation(run).nll) {
    // The curve of a model that is still finding its feet has another shape than the fit's.
    constexpr double most_from_decay = 0.25, least_epochs = 2;
    const std::optional<DecayFit> fit = fit_decay(run);
    if (!fit) return;
    // Nor can the last quarter have learnt more than it gained.
    const double learnt = std::min(fit->last_quarter_learnt, gain);
    const double scale = learnt < fit->last_quarter_learnt ? learnt / fit->last_quarter_learnt : 1;
    const bool is_early = gain - learnt > most_from_decay || !(run.train.back().epoch >= least_epochs);
    if (is_early && gain > clear_change && scale * fit->doubling_gain <= worthwhile_gain) return;
    from_decay = gain - learnt;
    doubling = scale * fit->doubling_gain;
    error = scale * fit->error;
  }

  bool would_pay() const { return std::isnan(doubling) ? gain > clear_change : doubling > worthwhile_gain; }
  bool is_close_call() const { return std::abs(doubling - worthwhile_gain) < error; }

  // Sentences to follow one on the last quarter's fall.
  std::string text() const {
    if (std::isnan(doubling)) return "";
    const std::string of_decay = gain > clear_change && from_decay > gain / 10
                                     ? fmt::format(" About {} of that comes from the decay of the learning rate.",
                                                   show_percent(from_decay / gain))
                                     : "";
    return fmt::format(
        "{} A run of twice the length would end {} lower.", of_decay,
        doubling < 0.01 ? "less than 1%" : fmt::format("roughly {:.0f}%", 100 * (1 - std::exp(-doubling))));
  }
};

std::string more_validations(const History& run) {
  return run.jobs.back().setting("valid-every") != "auto" ? "lower --valid-every"
         : run.jobs.back().end_reason == "limit" ? "so short a run affords no more, unless you give --valid-every"
                                                 : "more come as the run goes on";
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
  const auto after = std::ranges::find_if(run.train, [&](const TrainPoint& point) { return point.update >= update; });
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
  // A limit that the longer run stays far from needs no change.
  const auto twice = [&](const char* name, double reached) {
    if (job.number(name) > 0 && job.number(name) < 4 * reached)
      flags.push_back(fmt::format("--{} {:.12g}", name, 2 * job.number(name)));
  };
  twice("max-updates", run.update());
  if (!run.train.empty()) twice("max-epochs", run.train.back().epoch);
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
  answer.caveat = run.valid.empty() ? "Nothing was validated; give --valid DIR, or wait for the first validation."
                                    : "There is only one validation; " + more_validations(run) + ".";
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
  const Outlook outlook(run);
  const Drift drift(run);
  const std::string perplexity = show_fixed(std::exp(best.nll), 2), change = show_percent(1 - std::exp(-outlook.gain));
  answer.figures.update({{"last_quarter_gain", outlook.gain},
                         {"gain_from_decay", outlook.from_decay},
                         {"doubling_gain", outlook.doubling}});
  if (outlook.is_close_call() && !drift.has_worsened())
    answer.caveat = "It is a close call, which only a longer run can settle.";
  if (run.valid.size() < enough_validations)
    answer.caveat = fmt::format("There are only {} validations; {}.", run.valid.size(), more_validations(run));
  if (drift.is_overfitting()) {
    answer.verdict = "overfitted";
    answer.text = fmt::format("It is past its best: validation perplexity was {} at update {}, and has risen to {}.",
                              perplexity, show_count(best.update), show_fixed(std::exp(last.nll), 2));
    answer.advice = fmt::format(
        "Use the best checkpoint, of update {}. Next time raise --dropout (it was {}), add data, or stop with "
        "--patience 3.",
        show_count(best.update), job.settings.contains("dropout") ? job.setting("dropout") : "not logged");
  } else if (outlook.would_pay()) {
    answer.verdict = "undertrained";
    answer.text = fmt::format("No. Validation perplexity still fell by {} in the last quarter of the run, to {}.{}",
                              change, perplexity, outlook.text());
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
    answer.text = fmt::format(
        "Yes, for this recipe. Validation perplexity fell by {} in the last quarter of the run.{} The best is {}, at "
        "update {}.",
        change, outlook.text(), perplexity, show_count(best.update));
  }
}

void add_translations(const History& run, Answer& answer) {
  double bleu = unknown;
  for (const ValidPoint& point : run.valid) bleu = std::fmax(bleu, point.bleu);
  answer.figures.update({{"best_bleu", bleu},
                         {"final_pairs", run.final.pairs},
                         {"final_perplexity", std::exp(run.final.nll)},
                         {"final_bleu", run.final.bleu}});
  if (std::isnan(bleu)) return;
  answer.text += fmt::format(" The best validation BLEU is {} ({}).", show_fixed(bleu, 1), run.bleu_label());
  answer.figures.update(
      {{"bleu_pairs", run.bleu.pairs}, {"bleu_beam", run.bleu.beam}, {"bleu_tokenize", run.bleu.tokenize}});
  for (const Sample& sample : run.samples) {
    answer.figures["samples"].push_back({{"source", sample.source},
                                         {"reference", sample.reference},
                                         {"translation", sample.translations.back().text},
                                         {"update", sample.translations.back().update}});
  }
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
  answer.figures["validations"] = std::ssize(run.valid);
  if (run.valid.empty()) return answer;
  const ValidPoint& best = best_validation(run);
  answer.brief += fmt::format(", ppl {}", show_fixed(std::exp(best.nll), 2));
  if (run.valid_pairs < run.valid_set_pairs) {
    answer.brief += " on a subset";
    answer.text += fmt::format(" Perplexity is measured on {} of the set's {}.", show_count(run.valid_pairs),
                               show_count(run.valid_set_pairs, "pair"));
  }
  answer.figures.update({{"best_update", best.update},
                         {"best_perplexity", std::exp(best.nll)},
                         {"last_perplexity", std::exp(run.valid.back().nll)},
                         {"pairs", run.valid_pairs},
                         {"set_pairs", run.valid_set_pairs}});
  add_translations(run, answer);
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
    answer.caveat = "One validation shows no trend.";
  } else if (drift.is_overfitting()) {
    answer.verdict = "yes";
    answer.text =
        fmt::format("Yes. Since update {}, validation loss has risen by {} nats, and training loss has changed by {}.",
                    show_count(best.update), show_fixed(drift.valid_rise, 3), show_fixed(-drift.training_fall, 3));
    if (last.bleu > best.bleu && run.jobs.back().setting("valid-metric") != "bleu")
      answer.text += " BLEU has still risen, so choose the best checkpoint with --valid-metric bleu.";
  } else {
    answer.verdict = "no";
    answer.text = drift.has_worsened() ? "No. Validation loss has risen, but so has training loss."
                                       : "No. Validation loss is at or near its best.";
  }
  answer.brief = answer.verdict;
  if (std::isnan(last.train_nll)) {
    answer.add_caveat(
        "This log has training loss only with dropout on, so it cannot be compared with validation loss.");
  } else {
    answer.text += fmt::format(
        " Without dropout or smoothing, the loss is {} on pairs that it trained on, and {} on validation pairs.",
        show_fixed(last.train_nll, 3), show_fixed(last.nll, 3));
    answer.brief += fmt::format(", gap {}", show_fixed(last.nll - last.train_nll, 2));
  }
  answer.figures.update({{"train_nll", last.train_nll},
                         {"valid_nll", last.nll},
                         {"gap", last.nll - last.train_nll},
                         {"valid_rise", drift.valid_rise},
                         {"train_fall", drift.training_fall}});
  return answer;
}

}  // namespace nmt::report
