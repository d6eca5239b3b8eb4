// A named output that appears whole or not at all.
#pragma once

#include <string>
#include <string_view>

#include "base/file.h"

namespace nmt::inline base {

// Until commit() the file has no name, where the file system allows, so even SIGKILL leaves nothing behind.
// A link stays, and its target is replaced. A device, a pipe or a descriptor such as /dev/stdout is written in place.
// The file goes to the folder that its path named at the start, even if another has taken that name since.
class AtomicFile {
 public:
  explicit AtomicFile(const std::string& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  File& file() { return file_; }
  // Syncs the file, renames it into place, and syncs the folder.
  void commit();

 private:
  std::string path_;
  std::string temporary_;  // in `folder_`; empty when the file is written in place
  bool named_ = false;     // whether `temporary_` exists
  File folder_, file_;
};

void write_file_atomically(const std::string& path, std::string_view content);

// Gives a new file or folder the mode and owner of the one that it will replace, if there is one.
void inherit_permissions(const File& file, const std::string& replaced);

void sync_folder(const std::string& path);

// A hidden name beside `path` for an output in the making, and the test for such a name.
std::string temporary_path(const std::string& path);
bool is_temporary_name(std::string_view name);

}  // namespace nmt::inline base
