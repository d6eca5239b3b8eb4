// All that one rank keeps on its device for training: the model, its weights and gradient, and the optimizer's state.
#pragma once

#include "train/setup/devices.h"
#include "train/setup/run_setup.h"
#include "train/state/state_transfer.h"

namespace nmt::train {

struct Engine {
  // Plans the memory, and allocates it. `report` is passed on to the updater.
  Engine(comm::Cluster& cluster, RunSetup& setup, const Devices& devices, const std::function<HostReport()>& report);

  // Fills the buffers from the run's checkpoint or seed, and settles the loss scale in its state.
  void load(comm::Cluster& cluster, RunSetup& setup, std::span<const int32_t> first_ids);

  // Of each rank's master weights and moments.
  std::vector<int64_t> optimizer_bytes(int ranks) const;

  std::unique_ptr<model::Model> model;
  std::unique_ptr<Replica> replica;
  std::unique_ptr<Updater> updater;
  std::unique_ptr<FrozenWeights> frozen;
  std::unique_ptr<StateTransfer> transfer;
};

}  // namespace nmt::train
