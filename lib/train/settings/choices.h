// Completes what the user gave: from the preset for a new run, and from the checkpoint for a resumed one.
#pragma once

#include "train/settings/auto_arch.h"

namespace nmt::train {

// Each of these notes what it chose or changed, and throws UsageError at a conflict.
SettingSet settings_for_new_run(SettingSet given, const CorpusSize& corpus);
SettingSet settings_for_fine_tuning(SettingSet given, const CorpusSize& corpus, const checkpoint::Checkpoint& origin);
SettingSet settings_for_resuming(SettingSet given, const SettingSet& stored);

// For a new run with --arch auto, once the devices are known: sets its sizes, batch and rate. Returns the reason.
std::string fit_to_job(SettingSet& settings, const CorpusSize& corpus, const Capacity& capacity);

// `base` with the sizes that the settings give. Its other properties have no flags.
model::ModelConfig model_of(const Settings& settings, model::ModelConfig base);

}  // namespace nmt::train
