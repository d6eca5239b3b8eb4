// Turns the pairs of an update into new weights on every rank.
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
  int64_t target_tokens = 0;  // over all ranks
  float rate = 0;
  std::span<const int32_t> next_ids;  // all the tokens of the next update
  bool ends_round = true;             // whether the ranks meet after it; always, without --local-steps
};

// What came of a round of updates. It is the same on every rank.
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
                    int ranks, comm::Wire wire, bool local_steps);

class Updater {
 public:
  struct Parts {
    const Settings& settings;
    comm::Cluster& cluster;
    Replica& replica;
    comm::Wires wires;
    std::function<HostReport()> report;  // called as each round's arithmetic ends
    std::span<const tokenizer::Twins> twins;
  };

  // The kind that the settings ask for.
  static std::unique_ptr<Updater> make(const Parts& parts);
  virtual ~Updater() = default;

  Exchange& exchange() { return exchange_; }
  const TwinRows& twin_rows() const { return twin_rows_; }
  // Whether fp16 is in use, and with it a loss scale.
  bool scales_loss() const { return rules_.scale_window > 0; }

  // The master weights come first.
  virtual std::vector<StoredBuffer> stored_buffers() const = 0;
  // Call once the stored buffers are filled.
  virtual void start(const device::StepState& state, std::span<const int32_t> first_ids) = 0;

  // Queues the update. One that ends a round has an outcome to collect.
  virtual void update(const UpdatePlan& plan) = 0;
  // Waits for the oldest outcome.
  virtual Outcome collect() = 0;
  // How many outcomes should stay uncollected, to keep the device busy.
  virtual int lag() const = 0;

 protected:
  explicit Updater(const Parts& parts);

  Tensor working_weights(const Chunk& chunk) const { return replica_.weights().col_range(chunk.offset, chunk.size); }
  static Tensor part_of(const Tensor& share, const Chunk& chunk) {
    return share.col_range(chunk.share_offset, chunk.size);
  }
  void compute_gradient(Replica::Work work, int64_t tokens, model::StageListener* listener);
  // Decides whether that gradient is applied, and by what factor. `totals` is as JudgeUpdate takes it.
  void judge(const Tensor& totals);

  const Settings& settings_;
  comm::Cluster& cluster_;
  Replica& replica_;
  device::Device& device_;
  std::function<HostReport()> report_;
  device::StepRules rules_;
  ReportTable reports_;
  TwinRows twin_rows_;
  Exchange exchange_;
  Optimizer optimizer_;
};

std::unique_ptr<Updater> make_synchronous_updater(const Updater::Parts& parts);
std::unique_ptr<Updater> make_local_updater(const Updater::Parts& parts);

}  // namespace nmt::train
