// The result of validating one set, and its forms: for the terminal, log.jsonl and TensorBoard.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "telemetry/event_file.h"
#include "telemetry/run_log.h"

namespace nmt::train {

struct Losses {
  double loss = 0, nll = 0;  // nats a target token, with label smoothing and without
};

struct MeasuredBleu {
  double score = 0;
  int64_t pairs = 0, beam = 0;
  std::string tokenize;
};

struct Sample {
  std::string source, reference, translation;
};

// What runs are compared by.
struct FinalScores {
  int64_t pairs = 0;
  Losses losses;
  std::optional<MeasuredBleu> bleu;
};

struct Validation {
  std::string set;
  size_t number = 0;                 // among the sets
  int64_t set_pairs = 0, pairs = 0;  // all, and those that the losses are of
  Losses losses;
  std::optional<MeasuredBleu> bleu;
  std::vector<Sample> samples;
  std::optional<Losses> on_training_sample;
  std::optional<FinalScores> final;  // at the end of a run, of the first set
  bool best = false;
};

// Writes it to both, and prints it.
void log_validation(int64_t update, const Validation& result, telemetry::RunLog& log, telemetry::EventFile& events);

}  // namespace nmt::train
