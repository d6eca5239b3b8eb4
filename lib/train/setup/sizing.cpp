#include "train/setup/sizing.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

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

// Times the devices, and the link if the plan depends on it, and fits a new `auto` model to them.
class Sizer {
 public:
  Sizer(comm::Cluster& cluster, RunSetup& setup, const Devices& devices)
      : cluster_(cluster), setup_(setup), settings_(setup.settings), devices_(devices) {
    capacity_.has_gpu = devices.own->traits().kind != device::DeviceKind::cpu;
    capacity_.fits = [this](const Settings& sizes) {
      return fits_in_memory(cluster_, sizes, devices_, model_of(sizes, setup_.model));
    };
  }

  void run() {
    setup_.link_plan = given_plan(*settings_, cluster_.topology().groups().hosts());
    if (sizes_) settings_->max_seconds ? fit_to_speed() : fit();
    if (plans_) plan();
    if (sizes_ && setup_.link_plan.is_local()) fit_to_local_steps();
    if (plans_ && cluster_.is_root()) note_later("{}", setup_.link_plan.reason);
    if (setup_.link_plan.is_local()) raise_rate();
    if (!sizes_) return;
    setup_.model = model_of(*settings_, setup_.model);
    cluster_.together([&] {
      if (const std::string problem = config_problem(setup_.model); !problem.empty()) fail_usage("{}", problem);
    });
    if (!cluster_.is_root()) return;
    if (capacity_.speed)
      reason_ = fmt::format("at the measured {} tokens/s, {}", format_count(std::llround(capacity_.speed(*settings_))),
                            reason_);
    note_later("chose --width {} --layers {} --decoder-layers {} --batch-tokens {}: {}", settings_->width,
               settings_->layers, settings_->decoder_layers, settings_->batch_tokens, reason_);
  }

 private:
  void fit() { reason_ = fit_to_job(settings_, setup_.data.size, capacity_); }

  // A host's ranks are timed at once, as they will share it.
  void time_devices() {
    constexpr double share_for_gradients = 0.85;  // of a run; the rest is the optimizer, validating and saving
    begin_step("timing the devices");
    if (batch_.pairs.empty()) {
      const int64_t tokens = std::ranges::min(cluster_.all_gather_values(devices_.own->traits().micro_tokens));
      cluster_.together([&] {
        corpus::BatchStream(setup_.data.folders, {tokens, settings_->max_length}).next(batch_);
      });
    }
    // A moment of other work on the machine must not shrink the model of a long run.
    const double seconds = sizes_ ? std::min(settings_->max_seconds.value_or(0) / 400, 2.0) : 0;
    Settings timed = *settings_;
    timed.batch_tokens = batch_.target_tokens;
    const model::ModelConfig config = model_of(timed, setup_.model);
    double own = 0;
    cluster_.together([&] {
      own = share_for_gradients * work_of(config, timed, batch_) * static_cast<double>(batch_.target_tokens) /
            time_gradient(devices_, config, timed, batch_, seconds);
    });
    std::ranges::transform(cluster_.all_gather_values(own), speeds_, speeds_.begin(), std::ranges::max);
  }

  // Of the ranks together. Unless the work is balanced, each goes at the pace of the slowest.
  double total_speed() const {
    const LinkPlan& plan = setup_.link_plan;
    const double all = std::accumulate(speeds_.begin(), speeds_.end(), 0.0);
    if (plan.is_local() && !plan.waits) return fastest_team() + worth_of_further_teams(plan) * (all - fastest_team());
    return plans_ || plan.balances ? all : cluster_.size() * std::ranges::min(speeds_);
  }

  double fastest_team() const {
    const comm::Topology teams = cluster_.topology().groups();
    std::vector<double> sums(teams.hosts());
    for (int rank = 0; rank < cluster_.size(); ++rank) sums[teams.host_of(rank)] += speeds_[rank];
    return std::ranges::max(sums);
  }

  double tokens_a_second(const Settings& sizes) const {
    return total_speed() / work_of(model_of(sizes, setup_.model), sizes, batch_);
  }

  // A wider model keeps a device busier, and a GPU far busier. So the model that one speed leads to is timed in turn.
  void fit_to_speed() {
    constexpr int most_timings = 4;
    capacity_.speed = [](const Settings& /*any*/) { return 0; };  // which leads to the smallest model
    fit();
    capacity_.speed = [this](const Settings& sizes) { return tokens_a_second(sizes); };
    for (int timings = 0, timed_width = 0; timings < most_timings && settings_->width > timed_width; ++timings) {
      timed_width = settings_->width;
      time_devices();
      fit();
    }
  }

  LinkPlan plan_for_model() const {
    const auto model = make_trained_model(model_of(*settings_, setup_.model), *settings_);
    const comm::Wire wire = devices_.wires.gradients;
    return plan_for_link(
        *settings_,
        {.link = link_,
         .hosts = cluster_.topology().hosts(),
         .parameters = static_cast<double>(model->layout().trained_size()),
         .update_seconds = static_cast<double>(settings_->batch_tokens) / tokens_a_second(*settings_),
         .wire_bytes = wire == comm::Wire::int8 ? 1 : static_cast<double>(size_of(comm::type_of(wire))),
         .may_grow_batch = sizes_ && !settings_.is_given(&Settings::batch_tokens),
         .may_be_synchronous = setup_.origin != RunSetup::Origin::replanned && !setup_.link_plan.is_local()});
  }

  void plan() {
    if (batch_.pairs.empty()) time_devices();
    link_ = comm::measure_link(cluster_);
    setup_.link_plan = plan_for_model();
    if (sizes_ && setup_.link_plan.is_local()) {
      fit();  // as the other hosts are now worth less
      setup_.link_plan = plan_for_model();
    } else if (setup_.link_plan.batch_factor != 1) {
      choose_batch(setup_.link_plan.batch_factor);
    }
  }

  // Each team takes steps of the size that suits its own tokens.
  void fit_to_local_steps() {
    const int teams = cluster_.topology().groups().hosts();
    if (settings_->max_updates) return;
    choose_batch(teams / std::sqrt(capacity_.speed ? total_speed() / fastest_team() : teams));
    if (plans_) setup_.link_plan = plan_for_model();
  }

  void raise_rate() {
    if (settings_.is_given(&Settings::lr)) return;
    const double factor = setup_.link_plan.rate_factor =
        rate_factor_for(setup_.link_plan, cluster_.topology().groups().hosts());
    if (cluster_.is_root())
      note_later("with local steps, the learning rate is {:.2f} times that of the recipe", factor);
  }

  void choose_batch(double factor) {
    settings_.choose(&Settings::batch_tokens,
                     std::llround(factor * static_cast<double>(settings_->batch_tokens) / 256) * 256);
  }

  comm::Cluster& cluster_;
  RunSetup& setup_;
  SettingSet& settings_;
  const Devices& devices_;
  const bool sizes_ = setup_.origin == RunSetup::Origin::fresh && settings_->arch == Preset::automatic;
  const bool plans_ = !settings_->local_steps && cluster_.topology().hosts() > 1;
  Capacity capacity_;
  comm::LinkSpeed link_;
  corpus::Batch batch_;
  std::vector<double> speeds_ = std::vector<double>(cluster_.size());  // of each rank, in multiply-adds a second
  std::string reason_;
};

}  // namespace

void plan_job(comm::Cluster& cluster, RunSetup& setup, Devices& devices) {
  Sizer(cluster, setup, devices).run();
  Settings settings = *setup.settings;
  if (setup.link_plan.rounds_to_int8) settings.wire = comm::Wire::int8;
  if (setup.link_plan.is_local() && std::exchange(settings.wire, std::nullopt) && cluster.rank() == 0)
    note("--wire has no effect, as local steps send their changes in a code of their own");
  devices.wires = choose_wires(settings, devices.type, setup.link_plan.is_local() ? 1 : cluster.topology().hosts());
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
