// The library's exceptions. A message is one line, with the place and the cause. It names no flag: where the cure is a
// flag, the error has a code, and each tool adds the cure for that code in its own words.
#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace nmt::inline base {

// A kind of error or warning that a caller may act on. Each is a constant in the header of what reports it.
struct Code {
  std::string_view name;  // such as "ambiguous-delimiter"; empty for all others
  bool operator==(const Code&) const = default;
};

struct Location {
  std::string file;
  uint64_t line = 0;  // 0 for the whole file

  std::string text() const { return line > 0 ? fmt::format("{} line {}", file, line) : file; }
};

// Bad input or a failure: exit status 1.
struct Error : std::runtime_error {
  explicit Error(const std::string& message, Code kind = {}, Location place = {})
      : std::runtime_error(message), code(kind), location(std::move(place)) {}

  Code code;
  Location location;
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
[[noreturn]] void fail(Code code, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...), code);
}

// The message begins with the place: "FILE line N CAUSE".
template <class... Args>
[[noreturn]] void fail_at(const Location& place, Code code, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(place.text() + " " + fmt::format(format, std::forward<Args>(args)...), code, place);
}

template <class... Args>
[[noreturn]] void fail_usage(Code code, fmt::format_string<Args...> format, Args&&... args) {
  throw UsageError(fmt::format(format, std::forward<Args>(args)...), code);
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
  throw Error(fmt::format("cannot {} {}: {}{}", action, path, std::strerror(code), cure), {}, {std::string(path)});
}

}  // namespace nmt::inline base
