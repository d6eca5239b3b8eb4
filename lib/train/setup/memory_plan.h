// Sizes the micro-batch, once, so that memory cannot run out later.
#pragma once

#include "model/model.h"
#include "train/setup/devices.h"
#include "train/setup/run_setup.h"

namespace nmt::train {

// Chooses --micro-tokens, unless the user has, or it was chosen for these same devices. Fails if it does not fit.
void plan_memory(comm::Cluster& cluster, RunSetup& setup, const Devices& devices, model::Model& model);

}  // namespace nmt::train
