// All that one rank keeps on its device for training, sized once so that memory cannot run out later.
#pragma once

#include "train/job.h"
#include "train/placement.h"
#include "train/state_transfer.h"

namespace nmt::train {

struct Workspace {
  // Also settles the job's --micro-tokens. `report` is passed on to the updater.
  Workspace(comm::Cluster& cluster, Job& job, const Placement& placement, const std::function<HostReport()>& report);

  // Fills the buffers from the job's checkpoint or seed, and settles the loss scale in its state.
  void load(Job& job, std::span<const int32_t> first_ids) const;

  // Of master weights and moments.
  int64_t optimizer_bytes(int rank) const;

  std::unique_ptr<model::Model> model;
  std::unique_ptr<Replica> replica;
  std::unique_ptr<Updater> updater;
  std::unique_ptr<Validator> validator;
  std::unique_ptr<StateTransfer> transfer;
};

}  // namespace nmt::train
