#include "train/setup/engine.h"

#include "base/activity.h"
#include "train/setup/memory_plan.h"

namespace nmt::train {
namespace {

// Rank 0 chooses, and the others follow it, so that the run has one choice to keep. A device that has none to make
// leaves that of an earlier job in place.
void tune_devices(comm::Cluster& cluster, RunSetup& setup, const Devices& devices) {
  const model::ModelConfig& config = setup.model;
  const int64_t tokens =
      std::min(setup.settings->micro_tokens, divide_up(setup.settings->batch_tokens, cluster.size()));
  const device::TypicalLayer layer{devices.type, tokens, config.width, config.ffn > 0 ? config.ffn : 4 * config.width};
  std::string chosen;
  cluster.on_root([&] { chosen = devices.own->tune(layer, setup.state.tuning); });
  chosen = cluster.broadcast(chosen);
  cluster.together([&] {
    if (!cluster.is_root()) devices.own->tune(layer, chosen);
  });
  if (!chosen.empty()) setup.state.tuning = chosen;
}

}  // namespace

Engine::Engine(comm::Cluster& cluster, RunSetup& setup, const Devices& devices,
               const std::function<HostReport()>& report)
    : model(model::make_model(setup.model, freezer_of(setup.settings->freeze))) {
  begin_step("allocating memory");
  device::Device& device = *devices.own;
  const MemoryPlan plan = plan_memory(cluster, setup, devices, *model);
  tune_devices(cluster, setup, devices);
  cluster.together([&] {
    replica = std::make_unique<Replica>(device, *model, devices.type, setup.settings->micro_tokens,
                                        setup.settings->samples_softmax());
  });
  cluster.guard([&] {
    std::vector<tokenizer::Twins> twins;
    if (setup.settings->augment[corpus::Augmentation::capitals] > 0) twins = find_twins(setup.lexicon.vocabulary());
    updater = Updater::make({*setup.settings, cluster, *replica, devices.wires, report, twins});
    transfer = std::make_unique<StateTransfer>(cluster, device, model->layout(), updater->stored_buffers(),
                                               plan.saves_in_background);
  });
}

void Engine::load(comm::Cluster& cluster, RunSetup& setup, std::span<const int32_t> first_ids) {
  begin_step("loading the weights");
  if (setup.origin == RunSetup::Origin::fresh) {
    transfer->initialize(setup.settings->seed, updater->twin_rows());
  } else {
    transfer->load(setup.checkpoint ? &*setup.checkpoint : nullptr, setup.origin == RunSetup::Origin::fine_tuned);
  }
  if (setup.settings->freeze.empty()) setup.checkpoint.reset();
  frozen = std::make_unique<FrozenWeights>(std::exchange(setup.checkpoint, {}), setup.settings->seed);
  frozen->load(cluster, replica->device(), model->layout(), replica->weights());
  RunState& state = setup.state;
  if (state.loss_scaled != updater->scales_loss()) {
    state.loss_scaled = updater->scales_loss();
    state.step.loss_scale = state.loss_scaled ? setup.settings->loss_scale : 1;
    state.step.clean_updates = 0;
  }
  updater->start(state.step, first_ids);
}

std::vector<int64_t> Engine::optimizer_bytes(int ranks) const {
  std::vector<int64_t> bytes(ranks);
  for (const StoredBuffer& buffer : updater->stored_buffers()) {
    for (const Chunk& chunk : buffer.chunks)
      bytes[chunk.owner] += round_up(chunk.size, model::ParameterLayout::alignment) * device::size_of(DType::f32);
  }
  return bytes;
}

}  // namespace nmt::train
