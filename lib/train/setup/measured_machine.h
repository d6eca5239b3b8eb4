// Plans a job on the machines that it has, by timing their devices and their link.
#pragma once

#include "train/setup/devices.h"
#include "train/setup/run_setup.h"

namespace nmt::train {

// Every rank calls this, and ends with the same settings, model, link plan and wires.
void plan_job(comm::Cluster& cluster, RunSetup& setup, Devices& devices);

}  // namespace nmt::train
