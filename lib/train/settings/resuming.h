// The settings of a run that is resumed.
#pragma once

#include "train/settings/setting_set.h"

namespace nmt::train {

// Completes what the user gave from what the checkpoint has. It notes each change, and throws UsageError at one that
// the run cannot take.
SettingSet settings_for_resuming(SettingSet given, const SettingSet& stored);

}  // namespace nmt::train
