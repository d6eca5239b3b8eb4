// Predicts the time of a step on other links, ranks and batches, from one job's measurements. See nmt-report(1).
#pragma once

#include "report/history.h"

namespace nmt::report {

struct ClusterShape {
  double ranks, batch_tokens;
  double link_bits;  // a second, of each host in each direction
};

class StepModel {
 public:
  // The job has timed its ranks.
  explicit StepModel(const JobHistory& job);

  // Hosts are filled as the job's were.
  double hosts(double ranks) const;
  double step_seconds(const ClusterShape& shape) const;
  // The link on which the job's own shape would take this long.
  double link_bits_for(double seconds) const;

  ClusterShape measured() const { return measured_; }

 private:
  double exposed_seconds(const ClusterShape& shape, double compute) const;

  ClusterShape measured_;
  double ranks_per_host_;
  double compute_, data_, saving_, local_exchange_;  // seconds of a measured step
  double gradient_bytes_, weight_bytes_;             // of the whole model
  double embedding_share_, batch_rows_share_;        // of the parameters; of the embedding's rows
  double body_share_;                                // of a pass's time: all but the output layer
  double micro_tokens_, local_steps_;
  bool overlap_;
};

}  // namespace nmt::report
