// The part of the plan that needs no machine: it completes what the user gave from a preset, or from the model that is
// to be fine-tuned.
#pragma once

#include "train/plan/plan.h"

namespace nmt::train {

struct Pretrained {
  checkpoint::CheckpointHeader header;
  double typical_weight;  // see WeightSizes
};

// Each throws UsageError at a conflict.
Plan plan_new_run(SettingSet given, const CorpusSize& corpus);
Plan plan_fine_tuning(SettingSet given, const CorpusSize& corpus, const Pretrained& origin);

// For a new run with --arch auto: sets its sizes, batch, rate and limit. Returns the reason.
std::string fit_to_job(SettingSet& settings, const CorpusSize& corpus, const Capacity& capacity);
// The rates and the embedding's decay alone, for the sizes and the batch that it has.
void fit_rate(SettingSet& settings, const CorpusSize& corpus, const Capacity& capacity);

// Whether adapters learn this corpus as well as all the weights would, and sooner.
bool adapters_suffice(const model::ModelConfig& model, const CorpusSize& corpus);

}  // namespace nmt::train
