// A client's bytes as a file, for the readers that take a path. They never reach a disk.
#pragma once

#include <sys/mman.h>

#include "base/file.h"
#include "server/http.h"

namespace nmt::server {

// Returns read(path). An Error of that is the client's fault, and calls the file by `name`.
template <class Read>
auto read_as_file(std::string_view bytes, std::string_view name, const Read& read) {
  File file(memfd_create("request", MFD_CLOEXEC), "a file in memory");
  if (file.descriptor() < 0) fail_system("make", file.name());
  file.write(bytes);
  const std::string path = fmt::format("/proc/self/fd/{}", file.descriptor());
  try {
    return read(path);
  } catch (const Error& error) {
    std::string message = error.what();
    for (size_t at = 0; (at = message.find(path, at)) != std::string::npos; at += name.size())
      message.replace(at, path.size(), name);
    throw Refusal(400, message);
  }
}

}  // namespace nmt::server
