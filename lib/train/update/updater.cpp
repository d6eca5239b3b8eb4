#include "train/update/updater.h"

namespace nmt::train {

bool weights_are_master(const model::ParameterLayout& layout, const device::DeviceTraits& traits, DType precision,
                        int ranks) {
  return ranks == 1 && traits.kind == device::DeviceKind::cpu && precision == DType::f32 &&
         layout.trained_size() == layout.size();
}

int64_t state_bytes(const model::ParameterLayout& layout, const device::DeviceTraits& traits, DType precision,
                    int ranks, bool local_steps) {
  const int64_t trained = layout.trained_size();
  const int64_t replica = device::size_of(precision) * layout.size() + 4 * layout.gradient_size();
  // Several ranks also need their share of the summed gradient, and room for the embedding on its way.
  const model::Param& table = layout.input_embedding();
  const int64_t exchange = ranks == 1 ? 0 : 4 * trained / ranks + (table.frozen ? 0 : 12 * table.size());
  if (local_steps) return replica + exchange + (12 + device::size_of(precision)) * trained + 8 * trained / ranks;
  return replica + exchange + (weights_are_master(layout, traits, precision, ranks) ? 8 : 12) * trained / ranks;
}

std::unique_ptr<Updater> Updater::make(const Parts& parts) {
  return parts.settings.local_steps > 0 ? make_local_updater(parts) : make_synchronous_updater(parts);
}

Updater::Updater(const Parts& parts)
    : settings_(parts.settings),
      cluster_(parts.cluster),
      replica_(parts.replica),
      device_(replica_.device()),
      report_(parts.report),
      rules_{.clip = settings_.clip},
      reports_(device_, cluster_.size(), cluster_.rank()),
      exchange_(cluster_, device_, replica_.model().layout(), replica_.weights(), replica_.trained_gradients(),
                {.wire = parts.wire, .overlap = !settings_.no_overlap}),
      optimizer_(settings_, device_, replica_.model().layout(), replica_.weights().type, reports_.state()) {
  const bool narrow_wire = parts.wire == DType::f16 && cluster_.size() > 1 && settings_.local_steps == 0;
  if (replica_.weights().type == DType::f16 || narrow_wire) rules_.scale_window = settings_.loss_scale_window;
}

device::DeviceBuffer Updater::new_share() const {
  return device_.zeros(DType::f32, 1, std::max<int64_t>(exchange_.ownership().share_size(cluster_.rank()), 1));
}

void Updater::publish(const Tensor& master) {
  exchange_.update_weights([&](const Chunk& chunk) {
    device_.run(device::Copy{working_weights(chunk), part_of(master, chunk)});
  });
  exchange_.await_all_weights();
}

void Updater::start(const device::StepState& state, ScaledLoss scaled, std::span<const int32_t> first_ids) {
  scaled_ = scaled;
  reports_.write(state);
  prepare(first_ids);
}

// The gradient is that of the mean loss. Under a loss scale, the division by the tokens waits until it is in fp32.
void Updater::compute_gradient(Replica::Work work, int64_t tokens, model::StageListener* listener) {
  const auto count = static_cast<float>(std::max<int64_t>(tokens, 1));
  rules_.divisor = scaled_ == ScaledLoss::sum ? count : 1;
  work.objective = {.totals = reports_.losses(),
                    .smoothing = settings_.label_smoothing,
                    .state = reports_.state(),
                    .weight = rules_.divisor / count};
  replica_.compute_gradient(work, listener);
}

void Updater::judge(const Tensor& totals) { device_.run(device::JudgeUpdate{reports_.state(), totals, rules_}); }

}  // namespace nmt::train
