// A temporary file that has no name, so that it goes with the process, however that ends.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "base/buffer.h"
#include "base/error.h"
#include "base/file.h"

namespace nmt::inline base {

constexpr Code bad_temp_folder{"bad-temp-folder"};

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
    if (descriptor < 0) fail(bad_temp_folder, "cannot make a temporary file in {}: {}", folder, std::strerror(errno));
    unlink(path.c_str());
  }
  return {descriptor, "a temporary file in " + folder};
}

// Reads a file of records from its start. take(bytes) returns the size of the whole records that begin them.
template <class Take>
void read_records(const File& file, Take take) {
  Buffer chunk;
  for (uint64_t offset = 0, size = file.size(); offset < size;) {
    const size_t count = std::min<uint64_t>(size - offset, 256 << 10);
    file.read_at(offset, {chunk.room(count), count});
    chunk.advance(count);
    offset += count;
    chunk.remove_prefix(take(chunk.view()));
  }
}

}  // namespace nmt::inline base
