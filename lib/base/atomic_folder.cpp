#include "base/atomic_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <memory>

#include "base/atomic_file.h"
#include "base/error.h"

namespace nmt::inline base {
namespace {

std::vector<std::string> entries_or_none(const std::string& path) {
  std::vector<std::string> names;
  if (DIR* folder = opendir(path.c_str())) {
    while (const dirent* entry = readdir(folder)) {
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
    }
    closedir(folder);
  }
  return names;
}

// A failure leaves a hidden folder, which the next attempt removes.
void remove_flat_folder(const std::string& path) {
  for (const std::string& name : entries_or_none(path)) unlink(join_path(path, name).c_str());
  rmdir(path.c_str());
}

// What follows the process number in a temporary name.
std::string_view final_name(std::string_view temporary) {
  const size_t dash = temporary.find('-', temporary.find_first_of("0123456789"));
  return dash == std::string_view::npos ? "" : temporary.substr(dash);
}

void remove_abandoned(const std::string& temporary) {
  const std::string parent = parent_folder(temporary);
  const std::string own = temporary.substr(temporary.rfind('/') + 1);
  for (const std::string& name : entries_or_none(parent)) {
    if (!is_temporary_name(name) || final_name(name) != final_name(own)) continue;
    const std::string path = join_path(parent, name);
    const File folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), path);
    if (folder.descriptor() >= 0 && flock(folder.descriptor(), LOCK_EX | LOCK_NB) == 0) remove_flat_folder(path);
  }
}

}  // namespace

std::vector<std::string> folder_entries(const std::string& path) {
  File::open(path, O_RDONLY | O_DIRECTORY);  // Reports a folder that cannot be listed.
  std::vector<std::string> names = entries_or_none(path);
  std::sort(names.begin(), names.end());
  return names;
}

AtomicFolder::AtomicFolder(const std::string& path, ReplaceCheck check) : name_(path), path_(path), check_(check) {
  make_folders(parent_folder(path));  // First, as only then can `new/../old` be seen to exist.
  if (path_exists(path)) {
    if (!is_folder(path)) fail("{} is a file; name a folder to write", path);
    check_(path);
    char resolved[PATH_MAX];  // Replace a link's target, and keep the link.
    if (realpath(path.c_str(), resolved) == nullptr) fail_system("examine", path);
    path_ = resolved;
  }
  temporary_ = temporary_path(path_);
  remove_abandoned(temporary_);
  if (mkdir(temporary_.c_str(), 0777) != 0) fail_system("make the folder", path);
  lock_ = File::open(temporary_, O_RDONLY | O_DIRECTORY);
  flock(lock_.descriptor(), LOCK_EX | LOCK_NB);  // Where locks fail, nobody takes the folder for abandoned either.
  inherit_permissions(lock_, path_);
}

AtomicFolder::~AtomicFolder() { remove_flat_folder(temporary_); }

File AtomicFolder::create(std::string_view name) const {
  const int descriptor = open(join_path(temporary_, name).c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor < 0) fail_system("create", join_path(name_, name));
  return {descriptor, join_path(name_, name)};
}

void AtomicFolder::write(std::string_view name, std::string_view content) const {
  File file = create(name);
  file.write(content);
  file.sync();
  file.close();
}

// The earlier folder ends up under the temporary name, where the destructor removes it.
void AtomicFolder::commit() {
  sync_folder(temporary_);
  const char *from = temporary_.c_str(), *to = path_.c_str();
  if (rename(from, to) != 0) {
    if (errno != ENOTEMPTY && errno != EEXIST) fail_system("create", name_);
    check_(name_);
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_EXCHANGE) != 0) {
      // Network file systems cannot exchange, so there the name is missing for a moment.
      const std::string aside = temporary_ + ".old";
      if (rename(to, aside.c_str()) != 0) fail_system("replace", name_);
      if (rename(from, to) != 0) {
        const int code = errno;
        (void)rename(aside.c_str(), to);
        fail_system("replace", name_, code);
      }
      temporary_ = aside;
    }
  }
  sync_folder(parent_folder(path_));
}

}  // namespace nmt::inline base
