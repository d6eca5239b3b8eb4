// Turns the pairs of an update into new weights on every rank of a team, which is the whole job but with local steps.
// They have one gradient, and each keeps the optimizer's state for its share alone.
#pragma once

#include "train/settings/settings.h"
#include "train/update/exchange.h"
#include "train/update/optimizer.h"
#include "train/update/replica.h"
#include "train/update/report_table.h"
#include "train/update/twin_rows.h"

namespace nmt::train {

struct UpdatePlan {
  Replica::Work work;         // this rank's; the updater sets its objective
  int64_t target_tokens = 0;  // over all ranks of the team
  float rate = 0;
  std::span<const int32_t> next_ids;  // all the tokens of the next update
};

// What came of an update. It is the same on every rank.
struct Outcome {
  Outcome(std::span<const RankReport> all, const device::StepState& step_state) : reports(all), state(step_state) {
    for (const RankReport& report : reports) {
      loss += report.loss;
      nll += report.nll;
    }
  }

  std::span<const RankReport> reports;
  device::StepState state;
  double loss = 0, nll = 0;  // summed over tokens
};

// Bytes of device memory that an updater and a replica take, apart from activations.
int64_t state_bytes(const model::ParameterLayout& layout, const device::DeviceTraits& traits, DType precision,
                    int ranks, comm::Wire wire);

class Updater : private model::StageListener {
 public:
  struct Parts {
    const Settings& settings;
    comm::Cluster& team;
    Replica& replica;
    comm::Wires wires;
    std::function<HostReport()> report;  // called as each update's gradient is finished
    std::span<const tokenizer::Twins> twins;
    std::function<void()> before_step;  // of the optimizer; it may change the master weights. May be empty
    RateFactors rate_factors;
  };

  explicit Updater(const Parts& parts);

  Exchange& exchange() { return exchange_; }
  const TwinRows& twin_rows() const { return twin_rows_; }
  // Whether fp16 is in use, and with it a loss scale.
  bool scales_loss() const { return rules_.scale_window > 0; }

  // The master weights come first.
  std::vector<StoredBuffer> stored_buffers() const;
  // Call once the stored buffers are filled.
  void start(const device::StepState& state, std::span<const int32_t> first_ids);

  // Queues the update, which then has an outcome to collect.
  void update(const UpdatePlan& plan);
  // Waits for the oldest outcome.
  Outcome collect();
  // How many outcomes should stay uncollected, to keep the device busy.
  int lag() const { return device_.traits().lag; }

 private:
  void compute_gradient(const UpdatePlan& plan);
  void judge_together(const UpdatePlan& plan);
  void step(const UpdatePlan& plan);
  void weights_needed(int stage) override;
  void gradient_done(int stage) override;

  Parts parts_;
  Replica& replica_;
  device::Device& device_;
  device::StepRules rules_;
  ReportTable reports_;
  TwinRows twin_rows_;
  Exchange exchange_;
  Optimizer optimizer_;
  device::DeviceBuffer m_ = exchange_.new_share(), v_ = exchange_.new_share();
};

}  // namespace nmt::train
