#include "train/setup/measured_machine.h"

#include <algorithm>
#include <array>

#include "base/activity.h"
#include "base/clock.h"
#include "base/diagnostics.h"
#include "train/feed.h"
#include "train/settings/trained_model.h"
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
  const model::SoftmaxSample sample = softmax_sample_for(batch.pairs, config, settings, 0);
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

class MeasuredMachine : public Machine {
 public:
  MeasuredMachine(comm::Cluster& cluster, const RunSetup& setup, const Devices& devices)
      : cluster_(cluster), setup_(setup), devices_(devices) {}

  const comm::Topology& topology() const override { return cluster_.topology(); }
  bool has_gpu() const override { return devices_.own->traits().kind != device::DeviceKind::cpu; }
  bool fits(const Settings& settings) override {
    return fits_in_memory(cluster_, settings, devices_, model_of(settings, setup_.model));
  }

  // A host's ranks are timed at once, as they will share it.
  void time(const Settings& settings, double seconds) override {
    constexpr double share_for_gradients = 0.85;  // of a run; the rest is the optimizer, validating and saving
    begin_step("timing the devices");
    if (batch_.pairs.empty()) {
      constexpr int64_t enough_tokens = 16384;  // to keep any device busy
      const int64_t own_tokens = std::min(devices_.own->traits().micro_tokens, enough_tokens);
      const int64_t tokens = std::ranges::min(cluster_.all_gather_values(own_tokens));
      cluster_.together([&] { corpus::BatchStream(setup_.data.folders, {tokens, settings.max_length}).next(batch_); });
    }
    Settings timed = settings;
    timed.batch_tokens = batch_.target_tokens;
    if (settings.adapter_rank > 0) timed.layers = timed.decoder_layers = 1;  // as the whole may not fit without them
    const model::ModelConfig config = model_of(timed, setup_.model);
    double own = 0;
    cluster_.together([&] {
      own = share_for_gradients * work_of(config, timed, batch_) * static_cast<double>(batch_.target_tokens) /
            time_gradient(devices_, config, timed, batch_, seconds);
    });
    std::ranges::transform(cluster_.all_gather_values(own), rates_, rates_.begin(), std::ranges::max);
  }

  std::vector<double> speeds(const Settings& settings) const override {
    const double work = work_of(model_of(settings, setup_.model), settings, batch_);
    std::vector<double> tokens = rates_;
    for (double& rate : tokens) rate /= work;
    return tokens;
  }

  comm::LinkSpeed link() override { return comm::measure_link(cluster_); }
  double wire_bytes() const override {
    const comm::Wire wire = devices_.wires.gradients;
    return wire == comm::Wire::int8 ? 1 : static_cast<double>(size_of(comm::type_of(wire)));
  }

 private:
  comm::Cluster& cluster_;
  const RunSetup& setup_;
  const Devices& devices_;
  corpus::Batch batch_;
  std::vector<double> rates_ = std::vector<double>(cluster_.size());  // of each rank, in multiply-adds a second
};

}  // namespace

void plan_job(comm::Cluster& cluster, RunSetup& setup, Devices& devices) {
  MeasuredMachine machine(cluster, setup, devices);
  Plan plan = plan_run(setup.settings, {setup.data.size, setup.origin, setup.model}, machine);
  setup.settings = std::move(plan.settings);
  setup.link_plan = std::move(plan.link);
  setup.model = model_of(*setup.settings, setup.model);
  cluster.together([&] {
    if (const std::string problem = config_problem(setup.model); !problem.empty()) fail_usage("{}", problem);
  });
  for (const std::string& reason : plan.reasons) {
    if (cluster.is_root()) note_later("{}", reason);
  }
  Settings settings = *setup.settings;
  if (setup.link_plan.rounds_to_int8) settings.wire = comm::Wire::int8;
  if (setup.link_plan.is_local() && std::exchange(settings.wire, std::nullopt) && cluster.rank() == 0)
    note("--wire has no effect, as local steps send their changes in a code of their own");
  devices.wires = choose_wires(settings, devices.type, setup.link_plan.is_local() ? 1 : cluster.topology().hosts());
}

}  // namespace nmt::train
