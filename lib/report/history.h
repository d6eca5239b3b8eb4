// A run as its folder tells it: the log, whether a job is at work, and the newest checkpoint's header.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.h"
#include "checkpoint/safetensors.h"

namespace nmt::report {

// Stands for a number that the log lacks. Every comparison with it is false.
constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

// A `train` record.
struct TrainPoint {
  double update, epoch, nll, loss, rate;
  double updates, tokens, seconds;
  double sent_bytes = 0;  // by the mean host to others; on one host, by the mean rank
};

// A `valid` record of the set that decides.
struct ValidPoint {
  double update, nll, bleu, train_nll;
};

// Of the last weights, on the whole of the set that decides, unless that is very large.
struct FinalScores {
  double pairs = unknown, nll = unknown, bleu = unknown;
};

// How BLEU was measured. The defaults are those of a log that does not say.
struct BleuMethod {
  double pairs = unknown, beam = 4;
  std::string tokenize = "13a";
};

// A validation pair, and what the model has made of it.
struct Sample {
  struct Translation {
    double update;
    std::string text;
  };
  std::string source, reference;
  std::vector<Translation> translations;  // oldest first; at least one
};

struct RankTime {
  double compute = 0, network = 0, waiting = 0, data = 0, saving = 0;
  double bytes = 0, network_bytes = 0, flops = 0, cpu = 0;
  double peak_memory = unknown;

  double seconds() const { return compute + network + waiting + data + saving; }
};

struct RankInfo {
  std::string host, device;
  double threads = unknown, peak_flops = unknown, gpu_bytes = unknown;
};

struct DataFolder {
  std::string path;
  double repeats, pairs, source_tokens, target_tokens, text_bytes;
};

struct StepSample {
  double seconds, updates;
};

// Sums over a job's updates. A first record of one update is left out, as the libraries warm up in it.
struct Timing {
  double updates = 0, tokens = 0, seconds = 0;
  std::vector<RankTime> ranks;
  std::vector<StepSample> steps;
  bool steps_are_means = false;  // of whole records
};

// One start of nmt-train.
struct JobHistory {
  Fields settings;
  std::vector<std::string> chosen_settings;
  std::string precision, wire, weights_wire;
  double from_update = 0, parameters = unknown, trained_parameters = unknown;
  double vocabulary = unknown, embedding_parameters = unknown, batch_vocabulary = unknown;
  std::vector<RankInfo> ranks;
  std::vector<DataFolder> data;
  Timing timing;
  std::string end_reason;  // empty if it has not ended, or only to go on with a new plan
  double local_steps = 0;  // the least updates in which each weight is merged once; 0 if synchronous
  double link_bytes_per_second = unknown;
  double logging_seconds = unknown, round_trip_seconds = 0;
  double first_time = unknown, last_time = unknown;

  // "" or `unknown` if the job has no such setting.
  std::string setting(const std::string& name) const;
  double number(const std::string& name) const;
  int hosts() const;
};

struct NoisePoint {
  double update, samples, variance, signal, deviation;
};

struct TracedOp {
  std::string name;
  double calls, seconds, flops;  // an update
};

struct StoredCheckpoint {
  std::string path;
  double bytes = 0;
  std::vector<checkpoint::TensorInfo> tensors;
  double folder_count = 0, folder_bytes = 0;  // of all the run's checkpoints
};

struct History {
  std::string name;
  bool running = false;
  double run_seconds = 0, training_seconds = 0;  // the second leaves out validation
  double tokens = 0, pairs = 0, skipped_pairs = 0;
  std::vector<JobHistory> jobs;  // at least one
  std::vector<TrainPoint> train;
  // Only what was measured as the last validation was, as nothing else compares with that.
  std::vector<ValidPoint> valid;
  double valid_pairs = unknown, valid_set_pairs = unknown;
  BleuMethod bleu;
  FinalScores final;
  std::vector<Sample> samples;
  std::vector<NoisePoint> noise;
  std::vector<TracedOp> ops;  // of the latest trace
  std::optional<StoredCheckpoint> checkpoint;

  double update() const { return train.empty() ? 0 : train.back().update; }
  // Such as "greedy, 100 of 1,000 pairs, tok:13a".
  std::string bleu_label() const;
  // The job that speaks for the run's speed: the latest that was long enough to time.
  const JobHistory& timed_job() const;
};

// `path` is a run folder, or a log. A last line without its end is left out. Throws Error.
History read_history(const std::string& path);

}  // namespace nmt::report
