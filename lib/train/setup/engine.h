// All that one rank keeps on its device for training: the model, its weights and gradient, and the optimizer's state.
#pragma once

#include "train/local/local_steps.h"
#include "train/setup/devices.h"
#include "train/setup/run_setup.h"
#include "train/state/state_transfer.h"

namespace nmt::train {

struct Engine {
  // Plans the memory, and allocates it. `report` is passed on to the updater.
  Engine(comm::Cluster& cluster, comm::Cluster& own_team, RunSetup& setup, const Devices& devices,
         const std::function<HostReport()>& report);

  // Fills the buffers from the run's checkpoint or seed, and settles the loss scale in its state.
  void load(RunSetup& setup, std::span<const int32_t> first_ids);

  // The flat buffer of the working weights.
  std::vector<float> download_weights() const;
  // Of this rank's master weights and moments.
  int64_t optimizer_bytes() const;
  // What updates have cost this rank so far.
  double held_seconds() const;
  comm::Traffic traffic() const;

  comm::Cluster &job, &team;
  std::unique_ptr<model::Model> model;
  std::unique_ptr<Replica> replica;
  std::unique_ptr<Updater> updater;
  std::unique_ptr<FrozenWeights> frozen;
  std::unique_ptr<StateTransfer> transfer;
  std::unique_ptr<LocalSteps> local_steps;  // null in synchronous training
};

}  // namespace nmt::train
