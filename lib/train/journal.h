// What rank 0 tells of a run: the banner and log lines on standard error, log.jsonl, and TensorBoard's events.
#pragma once

#include "telemetry/event_file.h"
#include "telemetry/run_log.h"
#include "train/job.h"
#include "train/placement.h"
#include "train/tracer.h"
#include "train/updater.h"

namespace nmt::train {

// The updates between two meetings of the ranks: one, but with --local-steps.
struct Round {
  int64_t updates = 0, skipped_updates = 0;
  int64_t source_tokens = 0, target_tokens = 0, pairs = 0, skipped_pairs = 0;
  double rate = 0, dropout = 0;  // of the last
  Moment end;
  corpus::DataPosition position;

  void add(const corpus::Batch& batch) {
    ++updates;
    source_tokens += batch.source_tokens;
    target_tokens += batch.target_tokens;
    pairs += std::ssize(batch.pairs);
    skipped_pairs += batch.skipped;
    position = batch.end;
  }

  void add(const Round& later) {
    updates += later.updates;
    skipped_updates += later.skipped_updates;
    source_tokens += later.source_tokens;
    target_tokens += later.target_tokens;
    pairs += later.pairs;
    skipped_pairs += later.skipped_pairs;
    rate = later.rate;
    dropout = later.dropout;
    end = later.end;
    position = later.position;
  }
};

// What one rank has sent in a whole job, by purpose.
struct JobTraffic {
  comm::Traffic updates, checkpoints, other;
};

// What one rank knows of itself at the start.
struct RankFacts {
  int64_t optimizer_bytes = 0;
  double peak_flops = 0;
};

struct Validation {
  std::string set;
  size_t number = 0;  // among the sets
  Losses losses;
  std::optional<double> bleu;
  std::optional<Losses> on_training_sample;
  bool best = false;
};

class Journal {
 public:
  // Prints the banner, and writes the start record.
  Journal(const Job& job, const Placement& placement, const model::ParameterLayout& layout,
          const std::vector<RankFacts>& facts, const corpus::Batch& first_batch);

  uint64_t log_bytes() const { return log_.size(); }
  // Any thread may call it.
  void sync();

  // `seconds` is the round's wall time, less validation.
  void add(const Round& round, const Outcome& outcome, double seconds);
  // Reports all that was added since the last time, if anything was.
  void flush(double seconds_left);

  void validated(int64_t update, const Validation& result);
  void traced(const TraceSummary& summary);
  void ended(const RunState& state, std::string_view reason, const std::vector<JobTraffic>& traffic);

 private:
  struct RankTotals {
    Effort effort;
    double waiting = 0;  // the part of `held` that a slower rank explains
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
