#include "train/setup/sizing.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/activity.h"
#include "base/clock.h"
#include "base/diagnostics.h"
#include "base/units.h"
#include "train/feed.h"
#include "train/setup/memory_plan.h"
#include "train/update/pair_cost.h"
#include "train/update/replica.h"

namespace nmt::train {
namespace {

// Multiply-adds for each target token.
double work_of(const model::ModelConfig& config, const Settings& settings, const corpus::Batch& batch) {
  const corpus::PairCost cost = training_cost(config, settings);
  double work = 0;
  for (const corpus::PairView& pair : batch.pairs) work += cost(pair);
  return work / static_cast<double>(batch.target_tokens);
}

// The least time for the gradient of this batch. The first pass also sets up the libraries, and so does not count.
double time_gradient(const Devices& devices, const model::ModelConfig& config, const Settings& settings,
                     const corpus::Batch& batch, double enough_seconds) {
  device::Device& device = *devices.own;
  const std::unique_ptr<model::Model> model = model::make_model(config);
  const bool sampled = settings.samples_softmax();
  Replica replica(device, *model, devices.type,
                  fit_micro_tokens(*model, device.traits(), devices.type, device.free_bytes() / 4, sampled), sampled);
  const model::SoftmaxSample sample = softmax_sample_for(batch, config, settings, 0);
  const device::StepState first_state;
  const device::DeviceBuffer totals = device.zeros(DType::f32, 1, 2);
  const device::DeviceBuffer state = device.buffer(DType::i32, 1, sizeof first_state / sizeof(int32_t));
  device.upload(state, &first_state);
  const auto pass = [&] {
    const double start = steady_seconds();
    replica.compute_gradient({.pairs = batch.pairs, .sample = &sample, .objective = {.totals = totals, .state = state}},
                             nullptr);
    std::array<float, 2> unused{};
    device.download_now(unused.data(), totals);
    return steady_seconds() - start;
  };
  pass();
  double least = pass();
  for (const double end = steady_seconds() + enough_seconds; steady_seconds() + least < end;)
    least = std::min(least, pass());
  return least;
}

// Multiply-adds a second of all ranks together. A host's ranks are timed at once, as they will share it.
double measure_speed(comm::Cluster& cluster, const Devices& devices, const model::ModelConfig& config,
                     Settings settings, const corpus::Batch& batch, double seconds) {
  constexpr double share_for_gradients = 0.85;  // of a run; the rest is the optimizer, validating and saving
  settings.batch_tokens = batch.target_tokens;
  double own = 0;
  cluster.together([&] {
    own = work_of(config, settings, batch) * static_cast<double>(batch.target_tokens) /
          time_gradient(devices, config, settings, batch, seconds);
  });
  return share_for_gradients * cluster.size() * std::ranges::min(cluster.all_gather_values(own));
}

// A wider model keeps a device busier, and a GPU far busier. So the model that one speed leads to is timed in turn.
std::string fit_to_speed(comm::Cluster& cluster, RunSetup& setup, const Devices& devices, Capacity capacity) {
  constexpr int most_timings = 4;
  begin_step("timing the devices");
  SettingSet& settings = setup.settings;
  const int64_t tokens = std::ranges::min(cluster.all_gather_values(devices.own->traits().micro_tokens));
  corpus::Batch batch;
  cluster.together([&] { corpus::BatchStream(setup.data.folders, {tokens, settings->max_length}).next(batch); });
  // A moment of other work on the machine must not shrink the model of a long run.
  const double seconds = std::min(settings->max_seconds.value_or(0) / 400, 2.0);
  double speed = 0;  // which leads to the smallest model
  capacity.speed = [&](const Settings& sizes) { return speed / work_of(model_of(sizes, setup.model), sizes, batch); };
  std::string reason = fit_to_job(settings, setup.data.size, capacity, cluster.size());
  for (int timings = 0, timed_width = 0; timings < most_timings && settings->width > timed_width; ++timings) {
    timed_width = settings->width;
    speed =
        std::max(speed, measure_speed(cluster, devices, model_of(*settings, setup.model), *settings, batch, seconds));
    reason = fit_to_job(settings, setup.data.size, capacity, cluster.size());
  }
  return fmt::format("at the measured {} tokens/s, {}", format_count(std::llround(capacity.speed(*settings))), reason);
}

}  // namespace

void size_model(comm::Cluster& cluster, RunSetup& setup, const Devices& devices) {
  SettingSet& settings = setup.settings;
  if (setup.origin != RunSetup::Origin::fresh || settings->arch != Preset::automatic) return;
  const Capacity capacity{.has_gpu = devices.own->traits().kind != device::DeviceKind::cpu,
                          .fits = [&](const Settings& sizes) {
                            return fits_in_memory(cluster, sizes, devices, model_of(sizes, setup.model));
                          }};
  const std::string reason = settings->max_seconds ? fit_to_speed(cluster, setup, devices, capacity)
                                                   : fit_to_job(settings, setup.data.size, capacity, cluster.size());
  setup.model = model_of(*settings, setup.model);
  cluster.together([&] {
    if (const std::string problem = config_problem(setup.model); !problem.empty()) fail_usage("{}", problem);
  });
  if (!cluster.is_root()) return;
  note_later("chose --width {} --layers {} --decoder-layers {} --batch-tokens {}: {}", settings->width,
             settings->layers, settings->decoder_layers, settings->batch_tokens, reason);
}

void warn_of_misfit(const RunSetup& setup, const Round& round) {
  constexpr double updates_to_judge = 5;
  const double before = round.end.updates - static_cast<double>(round.updates);
  if (before >= updates_to_judge || round.end.updates < updates_to_judge) return;
  const Settings& settings = *setup.settings;
  const double updates = settings.limits().expected_updates(round.end, setup.data.epoch_updates(settings));
  if (settings.warmup && static_cast<double>(*settings.warmup) > updates) {
    warn("this run will end after about {}, within its warm-up of {}; give --warmup auto, or a higher limit",
         format_count(std::llround(updates), "update"), format_count(*settings.warmup));
  }
  const double tokens = updates * static_cast<double>(settings.batch_tokens);
  const bool ends_by_time =
      settings.max_seconds && !settings.max_updates && !setup.settings.is_given(&Settings::max_epochs);
  const bool was_fitted = settings.arch == Preset::automatic && !setup.settings.is_given(&Settings::width);
  if (ends_by_time && !was_fitted && setup.origin == RunSetup::Origin::fresh &&
      tokens < layer_parameters(settings) / 2) {
    warn(
        "--max-time allows about {}, too few for a model of this size; leave out --arch and the sizes, or give more "
        "time",
        format_count(std::llround(tokens), "target token"));
  }
}

}  // namespace nmt::train
