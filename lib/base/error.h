// The exceptions that end a tool. A message is one line: the place, the cause and the cure.
#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace nmt::inline base {

// Bad input or a failure: exit status 1.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Wrong flags: exit status 2.
struct UsageError : Error {
  using Error::Error;
};

// Ends the tool with this status and no message, because another rank has given it.
struct QuietExit {
  int status;
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void fail_usage(fmt::format_string<Args...> format, Args&&... args) {
  throw UsageError(fmt::format(format, std::forward<Args>(args)...));
}

// Reports the system call that has just failed: "cannot ACTION PATH: CAUSE".
[[noreturn]] inline void fail_system(std::string_view action, std::string_view path, int code = errno) {
  const char* cure = code == ENOENT                     ? "; check the path"
                     : code == ENOSPC || code == EDQUOT ? "; free some space, or write to another disk"
                     : code == EACCES                   ? "; check the permissions"
                                                        : "";
  fail("cannot {} {}: {}{}", action, path, std::strerror(code), cure);
}

}  // namespace nmt::inline base
