// A temporary file that has no name, so that it goes with the process, however that ends.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "base/error.h"
#include "base/file.h"

namespace nmt::inline base {

// $TMPDIR, or /tmp.
inline std::string usual_temp_folder() {
  const char* const folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

inline File open_scratch_file(const std::string& folder) {
  int descriptor = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  if (descriptor < 0) {
    std::string path = join_path(folder, "nmt-XXXXXX");
    descriptor = mkostemp(path.data(), O_CLOEXEC);
    if (descriptor < 0)
      fail("cannot make a temporary file in {}: {}; choose another --temp-dir", folder, std::strerror(errno));
    unlink(path.c_str());
  }
  return {descriptor, "a temporary file in " + folder};
}

}  // namespace nmt::inline base
