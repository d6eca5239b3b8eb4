// The usual update: one gradient over all ranks, with each rank keeping the optimizer's state for its share alone.
#include "base/activity.h"
#include "train/updater.h"

namespace nmt::train {
namespace {

class SynchronousUpdater : public Updater, private model::StageListener {
 public:
  explicit SynchronousUpdater(const Parts& parts)
      : Updater(parts), master_(new_share()), m_(new_share()), v_(new_share()) {}

  std::vector<StoredBuffer> stored_buffers() const override {
    return {{"", master_}, {"optimizer.m.", m_}, {"optimizer.v.", v_}};
  }

  void start(const device::StepState& state, std::span<const int32_t> first_ids) override {
    reports_.write(state);
    exchange_.set_input_ids(first_ids);
    publish(master_);
  }

  void update(const UpdatePlan& plan) override {
    begin_step("computing a gradient");
    compute_gradient(plan.work, plan.target_tokens, this);
    if (plan.work.probe != Replica::Probe::none)
      device_.run(device::Copy{reports_.probed_squares(), replica_.probed_squares()});
    begin_step("exchanging gradients");
    exchange_.finish_gradients();

    // Every rank sees the same norm and loss, so all clip alike, and all skip an overflow together.
    const device::ProfileRange range(device_, "optimizer");
    const Tensor& gradient = exchange_.share_gradient();
    device_.run(device::SumSquares{reports_.squares(), gradient});
    reports_.write(report_());
    exchange_.gather_rows(reports_.whole());
    device_.run(device::JudgeUpdate{reports_.state(), reports_.all_totals(), rules_});
    reports_.post();

    begin_step("updating the weights");
    exchange_.set_input_ids(plan.next_ids);
    exchange_.update_weights([&](const Piece& piece) {
      optimizer_.step({.offset = piece.offset,
                       .weights = working_weights(piece),
                       .master = part_of(master_, piece),
                       .m = part_of(m_, piece),
                       .v = part_of(v_, piece),
                       .gradient = part_of(gradient, piece)},
                      plan.rate);
    });
  }

  Outcome collect() override {
    const std::vector<RankReport>& reports = reports_.collect();
    return {reports, reports[cluster_.rank()].state};
  }

  int lag() const override { return device_.traits().lag; }

 private:
  void weights_needed(int stage) override {
    note_activity();
    exchange_.await_weights(stage);
  }

  void gradient_done(int stage) override {
    note_activity();
    exchange_.send_gradients_from(stage);
  }

  device::DeviceBuffer master_, m_, v_;
};

}  // namespace

std::unique_ptr<Updater> make_synchronous_updater(const Updater::Parts& parts) {
  return std::make_unique<SynchronousUpdater>(parts);
}

}  // namespace nmt::train
