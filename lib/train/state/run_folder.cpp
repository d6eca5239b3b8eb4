#include "train/state/run_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <set>
#include <thread>

#include "base/diagnostics.h"
#include "base/units.h"
#include "telemetry/run_log.h"
#include "telemetry/timeline.h"
#include "train/settings/config_file.h"

namespace nmt::train {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view lock_name = ".lock", config_name = "config.toml";

std::string name_in_folder(const std::string& path) { return fs::path(path).filename(); }

}  // namespace

RunFolder::RunFolder(std::string path) : path_(std::move(path)) {
  if (!path_exists(path_)) return;
  if (!is_folder(path_)) fail("{} is a file; give a folder with -o", path_);
  if (path_exists(join_path(path_, "manifest.json"))) fail("{} is a shard folder; give another folder with -o", path_);
  check_is_ours(telemetry::run_log_name, telemetry::run_log_start);
  if (path_exists(join_path(path_, lock_name)) || !checkpoint::list_checkpoints(path_).empty()) lock();
}

// A kill may have cut our own file short anywhere.
void RunFolder::check_is_ours(std::string_view name, std::string_view start) const {
  const std::string path = join_path(path_, name);
  if (!fs::is_regular_file(path)) return;
  const File file = File::open_for_reading(path);
  std::string found(std::min<uint64_t>(file.size(), start.size()), '\0');
  file.read_at(0, found);
  if (start.starts_with(found)) return;
  fail("{} was not written by nmt-train, and would be replaced; move it away, or give another -o", path);
}

// The kernel drops the lock when its holder dies. A killed job's ranks may take a moment to do so.
void RunFolder::lock() {
  folder_ = File::open(path_, O_RDONLY | O_DIRECTORY);
  lock_ = File::open(join_path(path_, lock_name), O_RDWR | O_CREAT);
  for (int attempt = 0; flock(lock_.descriptor(), LOCK_EX | LOCK_NB) != 0; ++attempt) {
    if (errno != EWOULDBLOCK)
      return warn("the file system of {} has no locks; make sure that no other job uses it", path_);
    if (attempt == 20)
      fail("{} is locked, as another job is using it; wait for that to end, or give another -o", path_);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

// The open lock keeps its inode from being used again.
void RunFolder::check_still_ours() const {
  struct stat held {
  }, named{};
  if (fstat(lock_.descriptor(), &held) == 0 && stat(lock_.name().c_str(), &named) == 0 && held.st_dev == named.st_dev &&
      held.st_ino == named.st_ino) {
    return;
  }
  fail("{} has been moved or deleted, so this job stops; to resume a moved run, give its new path with -o", path_);
}

std::optional<checkpoint::Checkpoint> RunFolder::find_checkpoint() {
  if (!is_folder(path_)) return std::nullopt;
  const std::vector<std::string> paths = checkpoint::list_checkpoints(path_);
  for (const std::string& path : paths) {
    try {
      checkpoint::Checkpoint found(path);
      if (found.header().state.empty()) {
        fail("{} has weights only, and cannot be resumed; move it away, or use it with --init-from and another -o",
             path);
      }
      found.verify();
      return found;
    } catch (const checkpoint::DamagedFile& damage) {
      if (path == paths.back()) fail("no checkpoint is intact, so start again with another -o: {}", damage.what());
      warn("skipping a checkpoint: {}", damage.what());
      damaged_.push_back(path);
    }
  }
  return std::nullopt;
}

void RunFolder::check_space(int64_t checkpoint_bytes, int64_t kept) const {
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

bool RunFolder::holds(const std::string& name) const {
  return faccessat(folder_.descriptor(), name.c_str(), F_OK, 0) == 0;
}

// Under the first of NAME.suffix, NAME.suffix2 and so on that is free.
void RunFolder::set_aside(const std::string& name, const char* suffix) const {
  std::string aside = fmt::format("{}.{}", name, suffix);
  for (int number = 2; holds(aside); ++number) aside = fmt::format("{}.{}{}", name, suffix, number);
  if (renameat(folder_.descriptor(), name.c_str(), folder_.descriptor(), aside.c_str()) != 0)
    fail_system("rename", join_path(path_, name));
}

void RunFolder::write_config(const SettingSet& settings) const {
  constexpr uint64_t most_bytes = 1 << 20;
  const std::string path = join_path(path_, config_name);
  if (!path_exists(path) || (fs::is_regular_file(path) && fs::file_size(path) <= most_bytes &&
                             is_unedited_config(read_file(path, most_bytes)))) {
    return write_file_atomically(path, config_file_text(settings, path_));
  }
  note("{} is yours, or has your changes, so it is left as it is; nmt-ckpt inspect shows the run's settings", path);
}

void RunFolder::open(const SettingSet& settings, int64_t checkpoint_bytes) {
  if (settings->trace) check_is_ours(telemetry::trace_file_name, telemetry::trace_file_start);
  check_space(checkpoint_bytes, settings->keep_last + (settings->valid.empty() ? 0 : settings->keep_best));
  if (lock_.descriptor() < 0) {
    make_folders(path_);
    lock();
    if (!checkpoint::list_checkpoints(path_).empty())
      fail("another job has just saved to {}; run the command again to resume it", path_);
  }
  check_still_ours();
  for (const std::string& path : damaged_) set_aside(name_in_folder(path), "damaged");
  // A kill leaves these only on file systems that cannot make unnamed files.
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(path_, ignored)) {
    if (is_temporary_name(entry.path().filename().native())) fs::remove(entry.path(), ignored);
  }
  write_config(settings);
  saved();
}

// A file that cannot be read, or that holds no state of training, may be the user's, and is never pruned.
std::vector<RunFolder::Saved>& RunFolder::saved() {
  if (saved_) return *saved_;
  std::vector<Saved>& found = saved_.emplace(checkpoint::survey_checkpoints(path_));
  std::erase_if(found, [](const Saved& one) { return !one.can_resume; });
  return found;
}

void RunFolder::add(const std::string& path, const std::optional<checkpoint::ValidationScore>& score) {
  saved().insert(saved().begin(), {path, score});
}

void RunFolder::prune(const Settings& settings, const std::string& also_kept) {
  check_still_ours();
  std::vector<Saved>& all = saved();
  std::erase_if(all, [this](const Saved& one) { return !holds(name_in_folder(one.path)); });
  std::set<std::string> kept{name_in_folder(also_kept)};
  for (const std::vector<std::string>& ranking : checkpoint::rank_by_score(all)) {
    for (const std::string& path : std::span(ranking).first(std::min(std::ssize(ranking), settings.keep_best)))
      kept.insert(name_in_folder(path));
  }
  for (int64_t i = std::ssize(all) - 1; i >= settings.keep_last; --i) {
    const std::string name = name_in_folder(all[i].path);
    if (kept.contains(name)) continue;
    if (unlinkat(folder_.descriptor(), name.c_str(), 0) != 0 && errno != ENOENT) fail_system("remove", all[i].path);
    all.erase(all.begin() + i);
  }
}

int64_t RunFolder::set_aside_after(const std::string& path) {
  check_still_ours();
  std::vector<Saved>& all = saved();
  const auto kept =
      std::ranges::find_if(all, [&](const Saved& one) { return name_in_folder(one.path) == name_in_folder(path); });
  if (kept == all.end()) return 0;
  const int64_t count = kept - all.begin();
  for (const Saved& later : std::span(all).first(count)) set_aside(name_in_folder(later.path), "diverged");
  all.erase(all.begin(), kept);
  return count;
}

}  // namespace nmt::train
