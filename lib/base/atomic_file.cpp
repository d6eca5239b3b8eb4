#include "base/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <tuple>

#include "base/error.h"
#include "base/overwrite.h"

namespace nmt::inline base {
namespace {

constexpr std::string_view temporary_mark = ".nmt-partial-";

}  // namespace

AtomicFile::AtomicFile(const std::string& path) : path_(follow_links(path)) {
  if (is_folder(path)) fail("{} is a folder; name a file to write", path);
  if (const std::optional<int> descriptor = descriptor_named(path)) {
    // A copy of the descriptor shares its position, so >> appends, and what the shell writes next comes after.
    file_ = File(fcntl(*descriptor, F_DUPFD_CLOEXEC, 3), path);
    if (file_.descriptor() < 0) fail_system("write", path);
    return;
  }
  if (path_exists(path) && !is_replaced(std::filesystem::absolute(path))) {
    file_ = File::open(path, O_WRONLY | (std::filesystem::is_regular_file(path) ? O_APPEND : 0));
    return;
  }
  const std::string folder = parent_folder(path_);
  make_folders(folder);
  folder_ = File::open(folder, O_RDONLY | O_DIRECTORY);
  temporary_ = std::filesystem::path(temporary_path(path_)).filename();
  const int at = folder_.descriptor();
  int descriptor = path_exists("/proc/self/fd") ? openat(at, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666) : -1;
  if (descriptor < 0) {
    descriptor = openat(at, temporary_.c_str(), O_CREAT | O_TRUNC | O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor < 0) fail_system("create", path);
    named_ = true;
  }
  file_ = File(descriptor, path);
  inherit_permissions(file_, path_);
}

AtomicFile::~AtomicFile() {
  if (named_) unlinkat(folder_.descriptor(), temporary_.c_str(), 0);
}

void AtomicFile::commit() {
  if (temporary_.empty()) return file_.close();
  const int at = folder_.descriptor();
  file_.sync();
  if (!named_) {
    const std::string unnamed = fmt::format("/proc/self/fd/{}", file_.descriptor());
    unlinkat(at, temporary_.c_str(), 0);
    if (linkat(AT_FDCWD, unnamed.c_str(), at, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0) fail_system("create", path_);
    named_ = true;
  }
  file_.close();
  if (renameat(at, temporary_.c_str(), at, std::filesystem::path(path_).filename().c_str()) != 0)
    fail_system("create", path_);
  named_ = false;
  folder_.sync();
}

void write_file_atomically(const std::string& path, std::string_view content) {
  AtomicFile output(path);
  output.file().write(content);
  output.commit();
}

// Only root may give a file away, and some file systems have no modes, so neither call has to succeed.
void inherit_permissions(const File& file, const std::string& replaced) {
  struct stat status {};
  if (stat(replaced.c_str(), &status) != 0) return;
  std::ignore = fchown(file.descriptor(), geteuid() == 0 ? status.st_uid : geteuid(), status.st_gid);
  fchmod(file.descriptor(), status.st_mode & (S_ISDIR(status.st_mode) ? 07777 : 0777));
}

void sync_folder(const std::string& path) { File::open(path, O_RDONLY | O_DIRECTORY).sync(); }

std::string temporary_path(const std::string& path) {
  const std::string name = std::filesystem::path(path.substr(0, path.find_last_not_of('/') + 1)).filename();
  return join_path(parent_folder(path), fmt::format("{}{}-{}", temporary_mark, getpid(), name.substr(0, 200)));
}

bool is_temporary_name(std::string_view name) { return name.starts_with(temporary_mark); }

}  // namespace nmt::inline base
