// Predicts the time of a step on other links, ranks and batches, from one job's measurements. See nmt-report(1).
#pragma once

#include <cmath>

#include "report/history.h"

namespace nmt::report {

struct ClusterShape {
  double ranks, hosts, batch_tokens;
};

struct Network {
  double bits_per_second;  // of each host, in each direction
  double round_trip_seconds;
};

class StepModel {
 public:
  // The job has timed its ranks.
  explicit StepModel(const JobHistory& job);

  // With a whole number of tokens.
  ClusterShape measured() const { return {measured_.ranks, measured_.hosts, std::round(measured_.batch_tokens)}; }
  double ranks_per_host() const { return ranks_per_host_; }
  // If they are filled as the job's were.
  double hosts_for(double ranks) const;

  // The same job, as --local-steps auto would run it there.
  StepModel planned_for(const ClusterShape& shape, const Network& network) const;

  // With local steps, a step is the time in which all hosts together train on a batch.
  double step_seconds(const ClusterShape& shape, const Network& network) const;
  // The part of that in which the ranks wait for the network.
  double waiting_seconds(const ClusterShape& shape, const Network& network) const;
  // What a host sends to the others in a step.
  double host_bytes(const ClusterShape& shape, const Network& network) const;
  // The updates in which each weight is merged once; 0 in synchronous training.
  double cycle_updates(const ClusterShape& shape, const Network& network) const;
  // The link on which a step would take this long.
  double link_bits_for(const ClusterShape& shape, double round_trip_seconds, double seconds) const;

 private:
  bool is_local(const ClusterShape& shape) const { return local_steps_ > 0 && shape.hosts > 1; }
  double compute_seconds(const ClusterShape& shape) const;
  double busy_seconds(const ClusterShape& shape) const;
  double cycle_bytes(const ClusterShape& shape) const;
  // What the link needs for a cycle.
  double cycle_seconds(const ClusterShape& shape, const Network& network) const;

  ClusterShape measured_;
  double ranks_per_host_;
  double compute_, data_, saving_, local_exchange_;  // seconds of a measured step
  double gradient_bytes_, weight_bytes_;             // of the whole model
  double embedding_share_, batch_rows_share_;        // of the parameters; of the embedding's rows
  double body_share_;                                // of a pass's time: all but the output layer
  double trained_parameters_, micro_tokens_;
  double local_steps_, parts_;  // of a cycle: its least updates, and its turns
  std::optional<double> max_seconds_;
  bool overlap_, chooses_wire_;
};

}  // namespace nmt::report
