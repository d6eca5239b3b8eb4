#include "train/update/updater.h"

#include "base/activity.h"

namespace nmt::train {
namespace {

// A lone CPU that trains all the weights in fp32 needs no second copy of them as the master.
bool weights_are_master(const model::ParameterLayout& layout, const device::DeviceTraits& traits, DType precision,
                        int ranks) {
  return ranks == 1 && traits.kind == device::DeviceKind::cpu && precision == DType::f32 &&
         layout.trained_size() == layout.size();
}

}  // namespace

int64_t state_bytes(const model::ParameterLayout& layout, const device::DeviceTraits& traits, DType precision,
                    int ranks, comm::Wire wire) {
  const int64_t trained = layout.trained_size();
  const int64_t base = model::Weights::packs(traits, precision) ? 0 : layout.base_size();
  const int64_t replica = device::size_of(precision) * (layout.size() + base) + 4 * layout.gradient_size();
  const int64_t exchange = ranks == 1 ? 0 : Exchange::device_bytes(layout, ranks, wire);
  return replica + exchange + (weights_are_master(layout, traits, precision, ranks) ? 8 : 12) * trained / ranks;
}

Updater::Updater(const Parts& parts)
    : parts_(parts),
      replica_(parts.replica),
      device_(replica_.device()),
      rules_{.clip = parts.settings.clip},
      reports_(device_, parts.team.size(), parts.team.rank()),
      twin_rows_(device_, replica_.model().layout().input_embedding(), parts.twins),
      exchange_(parts.team, device_, replica_.model().layout(), replica_.weights(), replica_.trained_gradients(),
                {.wires = parts.wires,
                 .overlap = !parts.settings.no_overlap,
                 .weights_are_master = weights_are_master(replica_.model().layout(), device_.traits(),
                                                          replica_.weights().type, parts.team.size()),
                 .late_rows = twin_rows_.ids()}),
      optimizer_(parts.settings, device_, replica_.model().layout(), replica_.weights().type, reports_.state(),
                 parts.rate_factors) {
  const bool narrow_wire = parts.wires.gradients == comm::Wire::fp16 && parts.team.size() > 1;
  if (replica_.weights().type == DType::f16 || narrow_wire) rules_.scale_window = parts.settings.loss_scale_window;
}

std::vector<StoredBuffer> Updater::stored_buffers() const {
  std::vector<StoredBuffer> buffers = exchange_.stored_buffers();
  buffers.push_back({"optimizer.m.", m_, exchange_.ownership().chunks()});
  buffers.push_back({"optimizer.v.", v_, exchange_.ownership().chunks()});
  return buffers;
}

void Updater::start(const device::StepState& state, std::span<const int32_t> first_ids) {
  reports_.write(state);
  exchange_.set_input_ids(first_ids);
  exchange_.publish();
}

void Updater::update(const UpdatePlan& plan) {
  begin_step("computing a gradient");
  compute_gradient(plan);  // which sends each part on its way as it is finished
  begin_step("exchanging gradients");
  exchange_.finish_gradients();
  const device::ProfileRange range(device_, "optimizer");
  judge_together(plan);
  if (parts_.before_step) parts_.before_step();
  begin_step("updating the weights");
  step(plan);
}

Outcome Updater::collect() {
  const std::vector<RankReport>& reports = reports_.collect();
  return {reports, reports[parts_.team.rank()].state};
}

// The gradient is that of the mean loss. Under a loss scale, the division by the tokens waits until it is in fp32,
// so that a scale means the same at any batch size.
void Updater::compute_gradient(const UpdatePlan& plan) {
  const auto count = static_cast<float>(std::max<int64_t>(plan.target_tokens, 1));
  rules_.divisor = scales_loss() ? count : 1;
  Replica::Work work = plan.work;
  work.objective = {.totals = reports_.losses(),
                    .smoothing = parts_.settings.label_smoothing,
                    .state = reports_.state(),
                    .weight = rules_.divisor / count};
  replica_.compute_gradient(work, this);
  twin_rows_.share_gradients(replica_.trained_gradients());
}

// Every rank sees the same norm and loss, so all clip alike, and all skip an overflow together.
void Updater::judge_together(const UpdatePlan& plan) {
  if (plan.work.probe != Replica::Probe::none)
    device_.run(device::Copy{reports_.probed_squares(), replica_.probed_squares()});
  device_.run(device::SumSquares{reports_.squares(), exchange_.share_gradient()});
  reports_.write(parts_.report());
  exchange_.gather_rows(reports_.whole());
  device_.run(device::JudgeUpdate{reports_.state(), reports_.all_totals(), rules_});
  reports_.post();
}

void Updater::step(const UpdatePlan& plan) {
  exchange_.set_input_ids(plan.next_ids);
  exchange_.update_weights([&](const Chunk& chunk, const Tensor& weights) {
    const auto part_of = [&](const Tensor& share) { return share.col_range(chunk.share_offset, chunk.size); };
    optimizer_.step({.offset = chunk.offset,
                     .weights = weights,
                     .master = part_of(exchange_.master()),
                     .m = part_of(m_),
                     .v = part_of(v_),
                     .gradient = part_of(exchange_.share_gradient())},
                    plan.rate);
  });
}

void Updater::weights_needed(int stage) {
  note_activity();
  exchange_.await_weights(stage);
}

void Updater::gradient_done(int stage) {
  note_activity();
  // The embedding's twin rows are still to be shared.
  if (stage != model::ParameterLayout::input_stage) exchange_.send_gradients_from(stage);
}

}  // namespace nmt::train
