// What rank 0 tells of a run as it goes: lines on standard error, log.jsonl, and TensorBoard's events.
// A new field of the log is added here, or for the `start` record in banner.cpp, and described in nmt-run(5).
#pragma once

#include "telemetry/event_file.h"
#include "telemetry/run_log.h"
#include "train/monitor/tracer.h"
#include "train/monitor/validation.h"
#include "train/setup/run_setup.h"
#include "train/update/updater.h"

namespace nmt::train {

// What one rank has sent in a whole job, by purpose.
struct JobTraffic {
  comm::Traffic updates, checkpoints, other;
};

class TrainingLog {
 public:
  // Cuts the log back to where the run's state stands.
  TrainingLog(const RunSetup& setup, int ranks);
  // Writes the `end` record of a finished run, if its last job did not. Returns whether it has.
  static bool end_if_open(const RunSetup& setup, Stop stop);

  void started(const telemetry::Record& record) { log_.write("start", record); }
  int64_t bytes() const { return static_cast<int64_t>(log_.size()); }
  // Any thread may call it.
  void sync();

  // `seconds` is the round's wall time, less validation.
  void add(const Round& round, const Outcome& outcome, double seconds);
  // Reports all that was added since the last time, if anything was.
  void flush(double seconds_left);

  void validated(int64_t update, const Validation& result);
  void traced(const TraceSummary& summary);
  void ended(const RunState& state, Stop stop, const std::vector<JobTraffic>& traffic);

 private:
  struct RankTotals {
    Effort effort;
    double waiting = 0;  // the part of `held` that a slower rank explains
    int64_t peak_memory = 0;
  };
  struct Totals {
    Round rounds;
    double seconds = 0, loss = 0, nll = 0, loss_tokens = 0, norm = 0, norms = 0, loss_scale = 1;
    std::vector<double> step_seconds;  // of each round, by its updates
    double noise_samples = 0, variance = 0, signal = 0, signal_squares = 0;
  };

  telemetry::RunLog log_;
  telemetry::EventFile events_;
  double logging_seconds_ = 0;
  Totals totals_;
  std::vector<RankTotals> ranks_;
};

}  // namespace nmt::train
