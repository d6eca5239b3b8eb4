// Completes what the user gave: from the preset for a new run, and from the checkpoint for a resumed one.
#pragma once

#include "checkpoint/checkpoint.h"
#include "model/pass.h"
#include "train/settings.h"

namespace nmt::train {

// Of one epoch.
struct CorpusSize {
  double pairs = 0;
  double target_tokens = 0;  // with the ends of sentences
};

// Each of these notes what it chose or changed, and throws UsageError at a conflict.
Fields settings_for_new_run(const Fields& given, const CorpusSize& corpus);
Fields settings_for_fine_tuning(Fields given, const CorpusSize& corpus, const checkpoint::CheckpointHeader& origin);
Fields settings_for_resuming(const Fields& given, const Fields& stored);

// For a new run whose rate the user has left to the preset.
void fit_rate_to_local_steps(Fields& fields, int ranks);

// Those that a checkpoint keeps.
Fields settings_of_run(const Fields& fields);

// What --scale-lr multiplies the rate by; 1 without it.
double rate_factor(const Settings& settings);

model::DropoutRates dropout_at(const Settings& settings, double epochs);

}  // namespace nmt::train
