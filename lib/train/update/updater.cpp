#include "train/update/updater.h"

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
                    int ranks, comm::Wire wire, bool local_steps) {
  const int64_t trained = layout.trained_size();
  const int64_t replica = device::size_of(precision) * layout.size() + 4 * layout.gradient_size();
  const int64_t exchange = ranks == 1 ? 0 : Exchange::device_bytes(layout, ranks, wire);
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
      twin_rows_(device_, replica_.model().layout().input_embedding(), parts.twins),
      exchange_(cluster_, device_, replica_.model().layout(), replica_.weights(), replica_.trained_gradients(),
                {.wires = parts.wires,
                 .overlap = !settings_.no_overlap,
                 .weights_are_master =
                     settings_.local_steps == 0 && weights_are_master(replica_.model().layout(), device_.traits(),
                                                                      replica_.weights().type, cluster_.size()),
                 .late_rows = twin_rows_.ids()}),
      optimizer_(settings_, device_, replica_.model().layout(), replica_.weights().type, reports_.state()) {
  const bool narrow_wire =
      parts.wires.gradients == comm::Wire::fp16 && cluster_.size() > 1 && settings_.local_steps == 0;
  if (replica_.weights().type == DType::f16 || narrow_wire) rules_.scale_window = settings_.loss_scale_window;
}

// The gradient is that of the mean loss. Under a loss scale, the division by the tokens waits until it is in fp32,
// so that a scale means the same at any batch size.
void Updater::compute_gradient(Replica::Work work, int64_t tokens, model::StageListener* listener) {
  const auto count = static_cast<float>(std::max<int64_t>(tokens, 1));
  rules_.divisor = scales_loss() ? count : 1;
  work.objective = {.totals = reports_.losses(),
                    .smoothing = settings_.label_smoothing,
                    .state = reports_.state(),
                    .weight = rules_.divisor / count};
  replica_.compute_gradient(work, listener);
  twin_rows_.share_gradients(replica_.trained_gradients());
}

void Updater::judge(const Tensor& totals) { device_.run(device::JudgeUpdate{reports_.state(), totals, rules_}); }

}  // namespace nmt::train
