// Training, from the command line's settings to the last checkpoint.
#pragma once

#include "comm/cluster.h"
#include "train/settings/setting_set.h"

namespace nmt::train {

constexpr int paused_status = 75;

// Every rank calls it. Returns the exit status: 0 at a limit of the run, or paused_status.
int train(comm::Cluster& cluster, const SettingSet& given);

}  // namespace nmt::train
