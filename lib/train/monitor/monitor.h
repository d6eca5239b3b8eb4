// All the timing, tracing and logging of a job. Training tells it what happens, and never depends on it for a result,
// but for the clock and the speeds in report().
#pragma once

#include "train/monitor/metered_device.h"
#include "train/monitor/time_account.h"
#include "train/monitor/training_log.h"
#include "train/setup/engine.h"

namespace nmt::train {

// What a rank does beside computing and communicating.
enum class Phase : uint8_t { reading, validating, saving };

// Every rank makes each call. Only rank 0 writes anything.
class Monitor {
 public:
  // Measures the device's peak, and then puts a meter in front of it. Only the first team is traced.
  Monitor(comm::Cluster& cluster, comm::Cluster& team, const RunSetup& setup, Devices& devices);

  // Prints the banner, and begins the log.
  void open(const Engine& engine, const corpus::Batch& first_batch);
  // Starts the clock, once the weights are loaded, with so many more seconds on it.
  void start(double spent_seconds);
  // `signal` is the one that paused the job, if any did.
  void finish(Stop stop, int64_t signal, const std::string& newest_checkpoint);

  void begin_update(int64_t update);
  // The predicted work of this rank's pairs.
  void add_cost(double cost) { account_.cost += cost; }
  void end_update();
  // What this rank tells the others of the update.
  HostReport report();

  // Books its own life to a phase.
  struct Scope {
    ScopedTimer timer;
    telemetry::ScopedSlice slice;
  };
  [[nodiscard]] Scope enter(Phase phase);

  void record(const Round& round, const Outcome& outcome);
  void record(const Validation& validation);
  // Logs all the rounds that were recorded since the last time.
  void flush();

  // Of all ranks together, in a second.
  double peak_flops() const;
  int64_t log_bytes() const { return log_ ? log_->bytes() : 0; }
  // Any thread may call it.
  void sync_log() { log_.value().sync(); }

 private:
  void book_flops();
  void write_trace();

  comm::Cluster& cluster_;
  const RunSetup& setup_;
  const Devices& devices_;
  const Engine* engine_ = nullptr;
  Tracer tracer_;
  std::vector<double> peak_flops_;
  MeteredDevice& meter_;
  TimeAccount account_;
  std::optional<TrainingLog> log_;
  std::optional<telemetry::ScopedSlice> update_slice_;
  int64_t free_bytes_;  // of the device, before the engine
  Progress job_start_, recorded_;
  double recorded_seconds_ = 0, booked_flops_ = 0;
  comm::Traffic first_weights_;
};

// Says so, and mends the log of a job that was killed between its last checkpoint and its last record.
void report_already_finished(RunSetup& setup, Stop stop);

}  // namespace nmt::train
