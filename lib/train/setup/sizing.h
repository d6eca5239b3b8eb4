// Sees that the model suits the job: sizes that of --arch auto by timing the devices, and warns of any other that
// cannot be trained within the limits.
#pragma once

#include "train/setup/devices.h"
#include "train/setup/run_setup.h"
#include "train/update/round.h"

namespace nmt::train {

// Every rank calls this, and ends with the same settings and model. It changes only a new run with --arch auto.
// It also settles how the hosts work together, and so the wires.
void plan_job(comm::Cluster& cluster, RunSetup& setup, Devices& devices);

// Takes each round as it ends, and speaks once, when the first few have shown the speed.
void warn_of_misfit(const RunSetup& setup, const Round& round);

}  // namespace nmt::train
