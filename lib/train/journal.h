// What rank 0 tells of a run: the banner and log lines on standard error, and the records of log.jsonl.
#pragma once

#include "telemetry/run_log.h"
#include "train/job.h"
#include "train/placement.h"
#include "train/updater.h"

namespace nmt {

// The updates between two meetings of the ranks: one, but with --local-steps.
struct Round {
  int64_t updates = 0, skipped_updates = 0;
  int64_t source_tokens = 0, target_tokens = 0, pairs = 0, skipped_pairs = 0;
  double rate = 0, dropout = 0;  // of the last
  Moment end;
  DataPosition position;

  void add(const Batch& batch) {
    ++updates;
    source_tokens += batch.source_tokens;
    target_tokens += batch.target_tokens;
    pairs += std::ssize(batch.pairs);
    skipped_pairs += batch.skipped;
    position = batch.end;
  }
};

// What one rank has sent in a whole job, by purpose.
struct JobTraffic {
  Traffic updates, checkpoints, other;
};

class Journal {
 public:
  // Prints the banner, and writes the start record.
  Journal(const Job& job, const Placement& placement, const ParameterLayout& layout,
          const std::vector<int64_t>& optimizer_bytes);

  RunLog& log() { return log_; }

  // `seconds` is the round's wall time, less validation.
  void add(const Round& round, const Outcome& outcome, double seconds);
  // Reports all that was added since the last time, if anything was.
  void flush(double seconds_left);

  void validated(int64_t update, const std::string& set, const Losses& losses, std::optional<double> bleu, bool best);
  void ended(const RunState& state, std::string_view reason, const std::vector<JobTraffic>& traffic);

 private:
  struct RankTotals {
    Effort effort;
    double waiting = 0;  // the part of `held` that a slower rank explains
  };
  struct Totals {
    Round rounds;
    double seconds = 0, loss = 0, nll = 0, loss_tokens = 0, norm = 0, norms = 0, loss_scale = 1;
  };

  RunLog log_;
  Totals totals_;
  std::vector<RankTotals> ranks_;
};

}  // namespace nmt
