// The twelve questions, and the report that joins their answers. See nmt-report(1).
#pragma once

#include <array>
#include <span>

#include "report/answer.h"
#include "report/history.h"

namespace nmt::report {

// What to predict step times for. An empty list stands for a range of usual values.
struct PredictionRequest {
  std::vector<double> link_bits, ranks, hosts, batch_tokens;
  std::optional<double> round_trip_seconds;  // by default the run's own
};

// Shares of the wall time, which add up to 1. A pause of one rank holds up all, so it counts in full.
struct TimeShares {
  double compute = unknown, network = unknown, stragglers = unknown, data = unknown, checkpoints = unknown;
};
TimeShares time_shares(const Timing& timing);

Answer answer_time(const History& run);
Answer answer_convergence(const History& run);
Answer answer_overfitting(const History& run);
Answer answer_utilization(const History& run);
Answer answer_network(const History& run);
Answer answer_learning_rate(const History& run);
Answer answer_data(const History& run);
Answer answer_checkpoint_contents(const History& run);
Answer answer_checkpoint_size(const History& run);
Answer answer_step_time(const History& run);
Answer answer_prediction(const History& run, const PredictionRequest& request);
Answer answer_batch_size(const History& run);
// Its verdict is the bottleneck.
Answer find_bottleneck(const History& run);

struct Report {
  History run;
  Answer bottleneck;
  std::array<Answer, 12> answers;

  const Answer& convergence() const { return answers[1]; }
  const Answer& utilization() const { return answers[3]; }
  // A sentence each on the model and the speed.
  std::string verdict() const;
  // What to change, most important first.
  std::vector<std::string> advice() const;
};

Report make_report(History run, const PredictionRequest& request);

}  // namespace nmt::report
