// Rank 0's hold on the run folder: its lock, the checkpoints in it, and room for more.
// It replaces or removes only files that nmt-train wrote, and only while the folder is still the one that it locked.
#pragma once

#include <optional>

#include "checkpoint/run_folder.h"
#include "train/settings/setting_set.h"

namespace nmt::train {

class RunFolder {
 public:
  // Locks the folder if it holds a run, and makes nothing.
  explicit RunFolder(std::string path);

  // The newest intact checkpoint, if the folder has any. Damaged newer ones are passed over, loudly.
  std::optional<checkpoint::Checkpoint> find_checkpoint();

  // Makes and locks the folder, sets damaged checkpoints aside, and writes config.toml.
  // Fails if the disk cannot hold one more checkpoint, and warns if it cannot hold all that are to be kept.
  void open(const SettingSet& settings, int64_t checkpoint_bytes);

  // Fails if the folder has been moved or deleted, as its path may now be another job's. Any thread may call it.
  void check_still_ours() const;

  // Notes a checkpoint that has just been saved.
  void add(const std::string& path, const std::optional<checkpoint::ValidationScore>& score);
  // Removes all checkpoints but the newest and the best that the settings keep, and the one at `also_kept`.
  // If the way of validating has changed, the best of each way are kept, as they cannot be compared.
  void prune(const Settings& settings, const std::string& also_kept);
  // Renames the checkpoints that are newer than this one, so that the run resumes from it. Returns their number.
  int64_t set_aside_after(const std::string& path);

 private:
  using Saved = checkpoint::SavedCheckpoint;

  void lock();
  void check_space(int64_t checkpoint_bytes, int64_t kept) const;
  void check_is_ours(std::string_view name, std::string_view start) const;
  bool holds(const std::string& name) const;
  void set_aside(const std::string& name, const char* suffix) const;
  void write_config(const SettingSet& settings) const;
  std::vector<Saved>& saved();

  std::string path_;
  File folder_, lock_;
  std::vector<std::string> damaged_;
  std::optional<std::vector<Saved>> saved_;  // newest first; read from the folder only once
};

}  // namespace nmt::train
