// Saves checkpoints behind the training, and decides which of them are kept.
#pragma once

#include "train/monitor/monitor.h"

namespace nmt::train {

// Every rank makes each call.
class Checkpointer {
 public:
  // Opens the run folder.
  Checkpointer(comm::Cluster& cluster, RunSetup& setup, const Engine& engine, Monitor& monitor);

  // Returns once the state is copied to the host.
  void save(const Assessment& assessment);
  // Throws if the last save has failed.
  void check() { engine_.transfer->check_save(); }
  // Waits for the last save.
  void finish(Stop stop);

  // Empty if there is none.
  const std::string& newest() const { return newest_; }
  // After a divergence: makes the last good checkpoint the one to resume from, and says which that is.
  std::string fall_back();

 private:
  // The newest that did better than guessing, or with none such the newest.
  std::string last_good() const;

  RunSetup& setup_;
  const Engine& engine_;
  Monitor& monitor_;
  std::string newest_;
};

}  // namespace nmt::train
