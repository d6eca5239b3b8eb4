#include "train/monitor/monitor.h"

#include <numeric>
#include <utility>

#include "base/activity.h"
#include "base/diagnostics.h"
#include "base/machine.h"
#include "checkpoint/run_folder.h"
#include "train/monitor/banner.h"
#include "train/signals.h"

namespace nmt::train {
namespace {

const double process_start = steady_seconds();

// All ranks measure at once, as they will train.
std::vector<double> measure_peaks(comm::Cluster& cluster, const Devices& devices) {
  begin_step("measuring the device");
  double peak = 0;
  cluster.together([&] { peak = measure_gemm_peak(*devices.own, devices.type); });
  return cluster.all_gather_values(peak);
}

MeteredDevice& install_meter(Devices& devices, telemetry::Timeline& timeline) {
  auto meter = std::make_unique<MeteredDevice>(std::move(devices.own), timeline);
  MeteredDevice& installed = *meter;
  devices.own = std::move(meter);
  return installed;
}

}  // namespace

Monitor::Monitor(comm::Cluster& cluster, comm::Cluster& team, const RunSetup& setup, Devices& devices)
    : cluster_(cluster),
      setup_(setup),
      devices_(devices),
      tracer_(team, &team == &cluster || cluster.is_in_first_team() ? setup.settings->trace : std::nullopt),
      peak_flops_(measure_peaks(cluster, devices)),
      meter_(install_meter(devices, tracer_.timeline())),
      free_bytes_(devices.own->free_bytes()),
      job_start_(setup.state.progress),
      recorded_(job_start_) {}

void Monitor::open(const Engine& engine, const corpus::Batch& first_batch) {
  engine_ = &engine;
  const bool on_cpu = meter_.traits().kind == device::DeviceKind::cpu;
  const StartReadings readings{peak_flops_, cluster_.all_gather_values(engine.optimizer_bytes()),
                               cluster_.all_gather_values<int64_t>(on_cpu ? 0 : free_bytes_ - meter_.free_bytes()),
                               setup_.link_plan.link ? setup_.link_plan.link->round_trip : cluster_.time_round_trip(),
                               steady_seconds() - process_start};
  cluster_.on_root([&] {
    log_.emplace(setup_, cluster_.size());
    print_banner(setup_, devices_, engine.model->layout());
    log_->started(start_record(setup_, devices_, engine, readings, first_batch));
  });
}

void Monitor::start(double spent_seconds) {
  first_weights_ = engine_->traffic();
  account_.start(job_start_.seconds + spent_seconds, *engine_);
  recorded_seconds_ = account_.training_seconds();
}

void Monitor::begin_update(int64_t update) {
  if (tracer_.is_complete()) write_trace();
  tracer_.begin_update(update);
  update_slice_.emplace(tracer_.timeline(),
                        telemetry::Slice{telemetry::Lane::compute, "update", "update", static_cast<double>(update)});
  booked_flops_ = meter_.flops();
}

void Monitor::end_update() {
  book_flops();
  update_slice_.reset();
}

// Only those of updates count, as only their time does.
void Monitor::book_flops() {
  account_.flops += meter_.flops() - booked_flops_;
  booked_flops_ = meter_.flops();
}

HostReport Monitor::report() {
  book_flops();
  const int64_t signal =
      std::max<int64_t>(pause_signal(), engine_->local_steps ? engine_->local_steps->pause_signal() : 0);
  return {account_.take_effort(*engine_), account_.run_seconds(), signal, engine_->replica->probed_tokens(),
          static_cast<int64_t>(peak_memory_bytes())};
}

Monitor::Scope Monitor::enter(Phase phase) {
  using telemetry::Lane;
  switch (phase) {
    case Phase::reading:
      begin_step("reading the shards");
      return {ScopedTimer(account_.data),
              {tracer_.timeline(), {.lane = Lane::data, .name = "reading shards", .is_op = true}}};
    case Phase::validating:
      begin_step("validating");
      return {ScopedTimer(account_.validation), {tracer_.timeline(), {.name = "validation"}}};
    case Phase::saving: break;
  }
  begin_step("saving a checkpoint");
  return {ScopedTimer(account_.saving), {tracer_.timeline(), {.name = "saving"}}};
}

void Monitor::record(const Round& round, const Outcome& outcome) {
  const double earlier = std::exchange(recorded_seconds_, account_.training_seconds());
  if (log_) log_->add(round, outcome, recorded_seconds_ - earlier);
  if (setup_.settings->log_every.ends_between(std::exchange(recorded_, round.end), round.end)) flush();
}

void Monitor::record(const Validation& validation) {
  if (log_) log_->validated(setup_.state.update(), validation);
}

double Monitor::peak_flops() const { return std::accumulate(peak_flops_.begin(), peak_flops_.end(), 0.0); }

void Monitor::flush() {
  if (!log_) return;
  setup_.folder.value().check_still_ours();
  const Settings& settings = *setup_.settings;
  const double pace = (recorded_.seconds - job_start_.seconds) / std::max(recorded_.updates - job_start_.updates, 1.0);
  log_->flush(settings.limits().seconds_left(recorded_, setup_.data.epoch_updates(settings), pace));
}

// Like validation, it is no part of any update's time.
void Monitor::write_trace() {
  engine_->updater->exchange().await_all_weights();
  const ScopedTimer timer(account_.validation);
  if (setup_.folder) setup_.folder->check_still_ours();
  const TraceSummary summary = tracer_.write(setup_.settings->run);
  if (log_) log_->traced(summary);
}

void Monitor::finish(Stop stop, int64_t signal, const std::string& newest_checkpoint) {
  if (tracer_.has_recorded()) write_trace();
  tracer_.warn_if_missed();
  const std::vector<JobTraffic> traffic = cluster_.all_gather_values(
      JobTraffic{engine_->traffic() - first_weights_, engine_->team.traffic(comm::Channel::checkpoints),
                 cluster_.traffic(comm::Channel::control) + first_weights_});
  if (!log_) return;
  log_->ended(setup_.state, stop, traffic);
  print_ending(setup_.state, stop, signal, newest_checkpoint);
}

void report_already_finished(RunSetup& setup, Stop stop) {
  if (!setup.folder) return;
  note("{} has already finished, at update {}; raise {} to go on", setup.settings->run,
       format_count(setup.state.update()), stop == Stop::patience ? "--patience" : "its limit");
  if (TrainingLog::end_if_open(setup, stop))
    setup.folder->prune(*setup.settings, checkpoint::checkpoint_path(setup.settings->run, setup.state.good_checkpoint));
}

}  // namespace nmt::train
