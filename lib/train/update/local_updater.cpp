// --local-steps (DiLoCo, Douillard et al. 2023): each rank trains alone for a round, on its part of each update.
// The mean of the ranks' changes is then the gradient of an outer Nesterov step, whose state is shared out as usual.
#include "base/activity.h"
#include "train/update/updater.h"

namespace nmt::train {
namespace {

class LocalUpdater : public Updater {
 public:
  explicit LocalUpdater(const Parts& parts)
      : Updater(parts),
        velocity_(exchange_.new_share()),
        master_(new_whole(DType::f32)),
        m_(new_whole(DType::f32)),
        v_(new_whole(DType::f32)),
        origin_(new_whole(replica_.weights().type)) {}

  std::vector<StoredBuffer> stored_buffers() const override {
    std::vector<StoredBuffer> buffers = exchange_.stored_buffers();
    buffers.push_back({"optimizer.velocity.", velocity_, exchange_.ownership().chunks()});
    std::vector<Chunk> whole = trained_.chunks();
    for (int rank = 0; rank < cluster_.size(); ++rank) {
      for (Chunk& chunk : whole) chunk.owner = rank;
      buffers.push_back({fmt::format("optimizer.rank{}.m.", rank), m_, whole, true, "optimizer.rank0.m."});
      buffers.push_back({fmt::format("optimizer.rank{}.v.", rank), v_, whole, true, "optimizer.rank0.v."});
    }
    return buffers;
  }

  void start(const device::StepState& state, std::span<const int32_t> /*first_ids*/) override {
    reports_.write(state);
    exchange_.publish();
    begin_round();
  }

  void update(const UpdatePlan& plan) override {
    begin_step("computing a gradient");
    int64_t tokens = 0;
    for (const corpus::PairView& pair : plan.work.pairs) tokens += std::ssize(pair.target) + 1;
    compute_gradient(plan.work, tokens, nullptr);
    device_.run(device::SumSquares{totals_.view(0, 1, 1), replica_.trained_gradients()});
    judge(totals_);
    for (const Chunk& run : trained_.chunks()) {
      optimizer_.step({.offset = run.offset,
                       .weights = working_weights(run),
                       .master = part_of(master_, run),
                       .m = part_of(m_, run),
                       .v = part_of(v_, run),
                       .gradient = part_of(replica_.trained_gradients(), run)},
                      plan.rate);
    }
    if (plan.ends_round) take_outer_step();
  }

  // All ranks go on from the state of the one that fared worst, so that one state serves a checkpoint.
  Outcome collect() override {
    const std::vector<RankReport>& reports = reports_.collect();
    const auto success = [](const RankReport& one) { return std::pair(one.state.adam_steps, one.state.loss_scale); };
    const device::StepState state = std::ranges::min(reports, {}, success).state;
    reports_.write(state);
    return {reports, state};
  }

  int lag() const override { return 0; }

 private:
  device::DeviceBuffer new_whole(DType type) const { return device_.zeros(type, 1, replica_.trained_gradients().cols); }

  // A round starts from the rounded weights, and measures its change from them, so the rounding never adds up.
  void begin_round() {
    for (const Chunk& run : trained_.chunks()) {
      device_.run(device::Copy{part_of(origin_, run), working_weights(run)});
      device_.run(device::Copy{part_of(master_, run), working_weights(run)});
    }
  }

  void take_outer_step() {
    constexpr float wire_scale = 64;  // lifts small changes out of fp16's subnormal range
    begin_step("taking an outer step");
    device_.run(device::Difference{replica_.trained_gradients(), origin_, master_, wire_scale});
    // An int8 wire sends changes, to weights that all ranks must have alike.
    for (const Chunk& run : trained_.chunks()) device_.run(device::Copy{working_weights(run), part_of(origin_, run)});
    exchange_.finish_gradients();
    exchange_.update_weights([&](const Chunk& chunk, const Tensor& weights) {
      device_.run(device::Nesterov{.weights = weights,
                                   .master = part_of(exchange_.master(), chunk),
                                   .velocity = part_of(velocity_, chunk),
                                   .gradient = part_of(exchange_.share_gradient(), chunk),
                                   .scale = 1 / (wire_scale * static_cast<float>(cluster_.size())),
                                   .rate = settings_.outer_lr,
                                   .momentum = settings_.outer_momentum});
    });
    exchange_.await_all_weights();
    begin_round();
    reports_.write(report_());
    exchange_.gather_rows(reports_.whole());
    reports_.post();
  }

  Ownership trained_{replica_.model().layout(), comm::Topology({"alone"})};  // all that is trained, as one share
  device::DeviceBuffer velocity_;                                            // a share
  device::DeviceBuffer master_, m_, v_, origin_;                             // whole
  // A step is judged by its gradient alone, as the loss is summed over the round.
  device::DeviceBuffer totals_ = device_.zeros(DType::f32, 1, 2);
};

}  // namespace

std::unique_ptr<Updater> make_local_updater(const Updater::Parts& parts) {
  return std::make_unique<LocalUpdater>(parts);
}

}  // namespace nmt::train
