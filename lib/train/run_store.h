// Rank 0's hold on the run folder: its lock, the checkpoint to resume from, and room for more.
#pragma once

#include <optional>

#include "checkpoint/checkpoint.h"

namespace nmt::train {

class RunStore {
 public:
  // Locks the folder if it exists, and makes nothing.
  explicit RunStore(std::string path);

  // The newest intact checkpoint, if the folder has any. Damaged newer ones are passed over, loudly.
  std::optional<checkpoint::Checkpoint> find_checkpoint();

  // Makes and locks the folder, sets damaged checkpoints aside, and writes config.toml.
  // Fails if the disk cannot hold one more checkpoint, and warns if it cannot hold the `kept` ones.
  void open(const Fields& settings, int64_t checkpoint_bytes, int64_t kept);

 private:
  void lock();
  void check_space(int64_t checkpoint_bytes, int64_t kept) const;

  std::string path_;
  File lock_;
  std::vector<std::string> damaged_;
};

}  // namespace nmt::train
