// A named folder of files that appears whole or not at all, and may take the place of an earlier one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace nmt::inline base {

// The names in a folder, sorted.
std::vector<std::string> folder_entries(const std::string& path);

class AtomicFolder {
 public:
  // Throws unless everything in the folder at this path may be deleted.
  using ReplaceCheck = void (*)(const std::string& path);

  // A folder at `path` is checked now, and again at commit(). Also removes what a killed process left of its attempt.
  AtomicFolder(const std::string& path, ReplaceCheck check);
  AtomicFolder(const AtomicFolder&) = delete;
  AtomicFolder& operator=(const AtomicFolder&) = delete;
  ~AtomicFolder();

  // A new file in the folder. The caller syncs and closes it.
  File create(std::string_view name) const;
  void write(std::string_view name, std::string_view content) const;
  // Puts the folder in place. The files of a folder that is there are deleted.
  void commit();

 private:
  std::string name_;  // as the user gave it
  std::string path_, temporary_;
  ReplaceCheck check_;
  File lock_;  // held on `temporary_` while this process lives
};

}  // namespace nmt::inline base
