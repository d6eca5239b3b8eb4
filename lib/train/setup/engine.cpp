#include "train/setup/engine.h"

#include "base/activity.h"
#include "train/settings/trained_model.h"
#include "train/setup/memory_plan.h"

namespace nmt::train {
namespace {

// Rank 0 chooses, and the others follow it, so that the run has one choice to keep. A device that has none to make
// leaves that of an earlier job in place.
void tune_devices(comm::Cluster& cluster, RunSetup& setup, const Devices& devices) {
  const model::ModelConfig& config = setup.model;
  const int64_t tokens =
      std::min(setup.settings->micro_tokens, divide_up(setup.settings->batch_tokens, cluster.size()));
  const device::TypicalLayer layer{.type = devices.type,
                                   .tokens = tokens,
                                   .width = config.width,
                                   .ffn = config.ffn > 0 ? config.ffn : 4 * config.width,
                                   .biased = config.conventions.biases,
                                   .masks_relu = config.ffn > 0 && config.conventions.has_plain_relu() &&
                                                 setup.settings->ffn_dropout == 0 && setup.settings->adapter_rank == 0};
  std::string chosen;
  cluster.on_root([&] { chosen = devices.own->tune(layer, setup.state.tuning); });
  chosen = cluster.broadcast(chosen);
  cluster.together([&] {
    if (!cluster.is_root()) devices.own->tune(layer, chosen);
  });
  if (!chosen.empty()) setup.state.tuning = chosen;
}

}  // namespace

Engine::Engine(comm::Cluster& cluster, comm::Cluster& own_team, RunSetup& setup, const Devices& devices,
               const std::function<HostReport()>& report)
    : job(cluster), team(own_team), model(make_trained_model(setup.model, *setup.settings)) {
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
    const auto before_step = [this] {
      if (local_steps) local_steps->before_step();
    };
    updater = std::make_unique<Updater>(Updater::Parts{*setup.settings, team, *replica, devices.wires, report, twins,
                                                       before_step, setup.state.rate_factors});
    if (setup.link_plan.is_local()) {
      local_steps = std::make_unique<LocalSteps>(cluster, device, model->layout(), updater->exchange().master(),
                                                 *setup.settings, setup.link_plan);
    }
    transfer = std::make_unique<StateTransfer>(team, device, model->layout(), updater->stored_buffers(),
                                               plan.saves_in_background);
  });
}

// Only the first team gets the optimizer's moments from a checkpoint. The others, and all of a job that is replanned,
// learn them again within a few updates.
void Engine::load(RunSetup& setup, std::span<const int32_t> first_ids) {
  begin_step("loading the weights");
  if (setup.origin == Origin::fresh) {
    transfer->initialize(setup.settings->seed, updater->twin_rows());
  } else if (setup.origin == Origin::replanned) {
    transfer->take_weights(std::exchange(setup.weights_so_far, {}));
    setup.state.step.adam_steps = 0;
  } else if (!local_steps || job.is_in_first_team()) {
    transfer->load(setup.checkpoint ? &*setup.checkpoint : nullptr, setup.origin == Origin::fine_tuned,
                   setup.settings->seed);
  } else {
    setup.state.step.adam_steps = 0;
  }
  if (local_steps) local_steps->start(setup.origin == Origin::fresh || setup.origin == Origin::replanned);
  if (!setup.settings->freezes()) setup.checkpoint.reset();
  frozen = std::make_unique<FrozenWeights>(std::exchange(setup.checkpoint, {}), setup.origin == Origin::resumed,
                                           setup.settings->seed);
  frozen->load(job, replica->device(), model->layout(), replica->model_weights());
  RunState& state = setup.state;
  if (state.loss_scaled != updater->scales_loss()) {
    state.loss_scaled = updater->scales_loss();
    state.step.loss_scale = state.loss_scaled ? setup.settings->loss_scale : 1;
    state.step.clean_updates = 0;
  }
  updater->start(state.step, first_ids);
}

std::vector<float> Engine::download_weights() const {
  constexpr int64_t part_size = 1 << 20;
  device::Device& device = replica->device();
  const device::DeviceBuffer wide = device.buffer(DType::f32, 1, part_size);
  std::vector<float> values(model->layout().size());
  for (int64_t first = 0; first < std::ssize(values); first += part_size) {
    const Tensor part = wide.col_range(0, std::min(part_size, std::ssize(values) - first));
    device.run(device::Copy{part, replica->weights().col_range(first, part.cols)});
    device.download_now(&values[first], part);
  }
  return values;
}

int64_t Engine::optimizer_bytes() const {
  int64_t values = 0;
  for (const StoredBuffer& buffer : updater->stored_buffers()) {
    for (const Chunk& chunk : buffer.chunks)
      values += chunk.owner == team.rank() ? round_up(chunk.size, model::ParameterLayout::alignment) : 0;
  }
  return values * device::size_of(DType::f32);
}

double Engine::held_seconds() const {
  return updater->exchange().held_seconds() + (local_steps ? local_steps->held_seconds() : 0);
}

comm::Traffic Engine::traffic() const { return updater->exchange().traffic() + job.traffic(comm::Channel::changes); }

}  // namespace nmt::train
