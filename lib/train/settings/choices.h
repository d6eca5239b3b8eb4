// Completes what the user gave: from the preset for a new run, and from the checkpoint for a resumed one.
#pragma once

#include "train/settings/setting_set.h"

namespace nmt::train {

// Of one epoch.
struct CorpusSize {
  double pairs = 0;
  double target_tokens = 0;  // with the ends of sentences
};

// Each of these notes what it chose or changed, and throws UsageError at a conflict.
SettingSet settings_for_new_run(SettingSet given, const CorpusSize& corpus, int ranks = 1);
SettingSet settings_for_fine_tuning(SettingSet given, const CorpusSize& corpus, int ranks,
                                    const checkpoint::Checkpoint& origin);
SettingSet settings_for_resuming(SettingSet given, const SettingSet& stored);

// `base` with the sizes that the settings give. Its other properties have no flags.
model::ModelConfig model_of(const Settings& settings, model::ModelConfig base);

}  // namespace nmt::train
