#include "train/run_store.h"

#include <fcntl.h>
#include <sys/file.h>

#include <filesystem>
#include <thread>

#include "base/message.h"
#include "base/units.h"
#include "checkpoint/run_folder.h"
#include "train/config_file.h"

namespace nmt::train {

namespace fs = std::filesystem;

RunStore::RunStore(std::string path) : path_(std::move(path)) {
  if (!path_exists(path_)) return;
  if (!is_folder(path_)) fail("{} is a file; give a folder with -o", path_);
  if (path_exists(join_path(path_, "manifest.json"))) fail("{} is a shard folder; give another folder with -o", path_);
  if (path_exists(join_path(path_, "config.toml")) || !checkpoint::list_checkpoints(path_).empty()) lock();
}

// The kernel drops the lock when its holder dies. A killed job's ranks may take a moment to do so.
void RunStore::lock() {
  lock_ = File::open(join_path(path_, ".lock"), O_RDWR | O_CREAT);
  for (int attempt = 0; flock(lock_.descriptor(), LOCK_EX | LOCK_NB) != 0; ++attempt) {
    if (errno != EWOULDBLOCK)
      return warn("the file system of {} has no locks; make sure that no other job uses it", path_);
    if (attempt == 20)
      fail("{} is locked, as another job is using it; wait for that to end, or give another -o", path_);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

std::optional<checkpoint::Checkpoint> RunStore::find_checkpoint() {
  if (!is_folder(path_)) return std::nullopt;
  const std::vector<std::string> paths = checkpoint::list_checkpoints(path_);
  for (const std::string& path : paths) {
    try {
      checkpoint::Checkpoint checkpoint(path);
      if (checkpoint.header().state.empty()) {
        fail("{} has weights only, and cannot be resumed; move it away, or use it with --init-from and another -o",
             path);
      }
      checkpoint.verify();
      return checkpoint;
    } catch (const checkpoint::DamagedFile& damage) {
      if (path == paths.back()) fail("no checkpoint is intact, so start again with another -o: {}", damage.what());
      warn("skipping a checkpoint: {}", damage.what());
      damaged_.push_back(path);
    }
  }
  return std::nullopt;
}

void RunStore::check_space(int64_t checkpoint_bytes, int64_t kept) const {
  std::string existing = path_;
  while (!path_exists(existing)) existing = parent_folder(existing);
  std::error_code code;
  const auto available = static_cast<int64_t>(fs::space(existing, code).available);
  if (code) return;
  if (available < checkpoint_bytes) {
    fail("no space for {}: a checkpoint takes {}, but the disk has {} left; free some space, or give another -o", path_,
         format_bytes(checkpoint_bytes), format_bytes(available));
  }
  // One more than are kept, as the oldest goes only once the newest is safe.
  const int64_t more = kept + 1 - (existing == path_ ? std::ssize(checkpoint::list_checkpoints(path_)) : 0);
  if (available / checkpoint_bytes < more) {
    warn("the disk of {} has room for only {} more of {} each; free some space, or lower --keep-last and --keep-best",
         path_, format_count(available / checkpoint_bytes, "checkpoint"), format_bytes(checkpoint_bytes));
  }
}

void RunStore::open(const Fields& settings, int64_t checkpoint_bytes, int64_t kept) {
  check_space(checkpoint_bytes, kept);
  if (lock_.descriptor() < 0) {
    make_folders(path_);
    lock();
    if (!checkpoint::list_checkpoints(path_).empty())
      fail("another job has just saved to {}; run the command again to resume it", path_);
  }
  for (const std::string& path : damaged_) {
    if (rename(path.c_str(), (path + ".damaged").c_str()) != 0) fail_system("rename", path);
  }
  // A kill leaves these only on file systems that cannot make unnamed files.
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(path_, ignored)) {
    if (is_temporary_name(entry.path().filename().native())) fs::remove(entry.path(), ignored);
  }
  write_file_atomically(join_path(path_, "config.toml"), config_file_text(settings));
}

}  // namespace nmt::train
