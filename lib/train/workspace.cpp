#include "train/workspace.h"

#include "base/activity.h"

namespace nmt::train {
namespace {

// The memory that is left for activations.
int64_t spare_bytes(const comm::Cluster& cluster, const Job& job, const Placement& placement,
                    const model::Model& model) {
  const device::Device& device = *placement.device;
  const comm::Topology& topology = cluster.topology();
  const bool local_steps = job.settings.local_steps > 0;
  const int64_t state = state_bytes(model.layout(), placement.precision, cluster.size(), local_steps) +
                        optimizer_room_bytes(job.settings, device.traits(), model.layout());
  if (device.traits().kind != device::DeviceKind::cpu) return device.free_bytes() - state;
  // The host's memory is shared with its other ranks, and must also hold the copy that a save makes.
  const int64_t sharers = std::ssize(topology.ranks_on(topology.host_of(cluster.rank())));
  const int64_t size = model.layout().size(),
                copy = local_steps ? 8 * size + 8 * size / cluster.size() : 12 * size / cluster.size();
  return device.free_bytes() / sharers - state - copy;
}

void settle_micro_tokens(comm::Cluster& cluster, Job& job, const Placement& placement, model::Model& model) {
  const device::DeviceTraits& traits = placement.device->traits();
  const int64_t spare = spare_bytes(cluster, job, placement, model);
  int64_t& tokens = job.settings.micro_tokens;
  // A fifth is left over, for the libraries and for decoding.
  if (tokens == 0) tokens = fit_micro_tokens(model, traits, placement.precision, spare / 5 * 4);
  for (const int64_t other : cluster.all_gather_values(tokens)) tokens = std::min(tokens, other);
  job.fields["micro-tokens"] = field_text(tokens);
  cluster.together([&] {
    const int64_t lack = activation_bytes(model, traits, placement.precision, tokens) - spare;
    if (lack > 0) {
      fail("{} lacks {} of memory for this model; lower --micro-tokens or --max-length, or use a smaller model",
           traits.description, format_bytes(lack));
    }
  });
}

}  // namespace

Workspace::Workspace(comm::Cluster& cluster, Job& job, const Placement& placement,
                     const std::function<HostReport()>& report)
    : model(model::make_model(job.settings.model)) {
  begin_step("allocating memory");
  device::Device& device = *placement.device;
  settle_micro_tokens(cluster, job, placement, *model);
  cluster.together(
      [&] { replica = std::make_unique<Replica>(device, *model, placement.precision, job.settings.micro_tokens); });
  cluster.guard([&] {
    updater = Updater::make({job.settings, cluster, *replica, placement.wire, report});
    validator = std::make_unique<Validator>(cluster, *replica, job.lexicon.value(), job.settings.label_smoothing);
    transfer = std::make_unique<StateTransfer>(cluster, device, model->layout(), updater->exchange().ownership(),
                                               updater->stored_buffers());
  });
}

void Workspace::load(Job& job, std::span<const int32_t> first_ids) const {
  begin_step("loading the weights");
  if (job.origin == Job::Origin::fresh) {
    transfer->initialize(job.settings.seed);
  } else {
    transfer->load(job.checkpoint ? &*job.checkpoint : nullptr, job.origin == Job::Origin::fine_tuned);
  }
  job.checkpoint.reset();
  RunState& state = job.state;
  if (state.loss_scaled != updater->scales_loss()) {
    state.loss_scaled = updater->scales_loss();
    state.step.loss_scale = state.loss_scaled ? job.settings.loss_scale : 1;
    state.step.clean_updates = 0;
  }
  updater->start(state.step, first_ids);
}

int64_t Workspace::optimizer_bytes(int rank) const {
  const int64_t share = updater->exchange().ownership().share_size(rank);
  int64_t values = 0;
  for (const StoredBuffer& buffer : updater->stored_buffers())
    values += buffer.holder < 0 ? share : buffer.holder == rank ? buffer.values.cols : 0;
  return values * device::size_of(DType::f32);
}

}  // namespace nmt::train
