// The usual update: one gradient over all ranks, with each rank keeping the optimizer's state for its share alone.
#include "base/activity.h"
#include "train/update/updater.h"

namespace nmt::train {
namespace {

class SynchronousUpdater : public Updater, private model::StageListener {
 public:
  explicit SynchronousUpdater(const Parts& parts) : Updater(parts) {}

  std::vector<StoredBuffer> stored_buffers() const override {
    std::vector<StoredBuffer> buffers = exchange_.stored_buffers();
    buffers.push_back({"optimizer.m.", m_, exchange_.ownership().chunks()});
    buffers.push_back({"optimizer.v.", v_, exchange_.ownership().chunks()});
    return buffers;
  }

  void start(const device::StepState& state, std::span<const int32_t> first_ids) override {
    reports_.write(state);
    exchange_.set_input_ids(first_ids);
    exchange_.publish();
  }

  void update(const UpdatePlan& plan) override {
    begin_step("computing a gradient");
    compute_gradient(plan.work, plan.target_tokens, this);  // which sends each part on its way as it is finished
    begin_step("exchanging gradients");
    exchange_.finish_gradients();
    const device::ProfileRange range(device_, "optimizer");
    judge_together(plan);
    begin_step("updating the weights");
    step(plan);
  }

  Outcome collect() override {
    const std::vector<RankReport>& reports = reports_.collect();
    return {reports, reports[cluster_.rank()].state};
  }

  int lag() const override { return device_.traits().lag; }

 private:
  // Every rank sees the same norm and loss, so all clip alike, and all skip an overflow together.
  void judge_together(const UpdatePlan& plan) {
    if (plan.work.probe != Replica::Probe::none)
      device_.run(device::Copy{reports_.probed_squares(), replica_.probed_squares()});
    device_.run(device::SumSquares{reports_.squares(), exchange_.share_gradient()});
    reports_.write(report_());
    exchange_.gather_rows(reports_.whole());
    judge(reports_.all_totals());
    reports_.post();
  }

  void step(const UpdatePlan& plan) {
    exchange_.set_input_ids(plan.next_ids);
    exchange_.update_weights([&](const Chunk& chunk, const Tensor& weights) {
      optimizer_.step({.offset = chunk.offset,
                       .weights = weights,
                       .master = part_of(exchange_.master(), chunk),
                       .m = part_of(m_, chunk),
                       .v = part_of(v_, chunk),
                       .gradient = part_of(exchange_.share_gradient(), chunk)},
                      plan.rate);
    });
  }

  void weights_needed(int stage) override {
    note_activity();
    exchange_.await_weights(stage);
  }

  void gradient_done(int stage) override {
    note_activity();
    // The embedding's twin rows are still to be shared.
    if (stage != model::ParameterLayout::input_stage) exchange_.send_gradients_from(stage);
  }

  device::DeviceBuffer m_ = exchange_.new_share(), v_ = exchange_.new_share();
};

}  // namespace

std::unique_ptr<Updater> make_synchronous_updater(const Updater::Parts& parts) {
  return std::make_unique<SynchronousUpdater>(parts);
}

}  // namespace nmt::train
