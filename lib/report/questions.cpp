#include "report/questions.h"

#include <algorithm>
#include <utility>

namespace nmt::report {

std::string Report::verdict() const {
  const Fields sentences{{"undertrained", run.running ? "The model is still improving." : "The model is undertrained."},
                         {"converged", "The model has converged."},
                         {"overfitted", "The model is overfitted."},
                         {"stalled", "The model has hardly learnt."},
                         {"diverged", "The run diverged."},
                         {"unknown", "It is not known whether the model is fully trained."}};
  return sentences.at(convergence().verdict) + " " + bottleneck.text;
}

std::vector<std::string> Report::advice() const {
  std::vector<std::string> all;
  const auto take = [&](const Answer& answer) {
    if (!answer.advice.empty()) all.push_back(answer.advice);
  };
  take(convergence());
  // Cores that are shared distort all the other timings.
  take(utilization());
  take(bottleneck);
  for (const Answer& answer : answers) {
    if (&answer != &convergence() && &answer != &utilization()) take(answer);
  }
  return all;
}

Report make_report(History run, const PredictionRequest& request) {
  Report report{.bottleneck = find_bottleneck(run),
                .answers = {answer_time(run), answer_convergence(run), answer_overfitting(run), answer_utilization(run),
                            answer_network(run), answer_learning_rate(run), answer_data(run),
                            answer_checkpoint_contents(run), answer_checkpoint_size(run), answer_step_time(run),
                            answer_prediction(run, request), answer_batch_size(run)}};
  report.run = std::move(run);
  return report;
}

}  // namespace nmt::report
