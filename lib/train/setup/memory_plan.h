// Sizes the micro-batch, once, so that memory cannot run out later.
#pragma once

#include "model/model.h"
#include "train/setup/devices.h"
#include "train/setup/run_setup.h"

namespace nmt::train {

struct MemoryPlan {
  bool saves_in_background = true;  // which takes a copy of this rank's state on the host
};

// Chooses --micro-tokens, unless the user has, or it was chosen for these same devices. Fails if it does not fit.
MemoryPlan plan_memory(comm::Cluster& cluster, RunSetup& setup, const Devices& devices, model::Model& model);

// Whether every rank has room to train this model.
bool fits_in_memory(comm::Cluster& cluster, const Settings& settings, const Devices& devices,
                    const model::ModelConfig& config);

}  // namespace nmt::train
