// What the library has to tell while it works. It goes to the program's listener, and without one nowhere.
#pragma once

#include <string>
#include <utility>

#include "base/error.h"

namespace nmt::inline base {

struct Diagnostic {
  enum class Level : uint8_t {
    status,  // a line of a table or log, which stands as it is
    note,
    later,  // a note that is worth showing only if the work then gets under way
    warning,
    error,  // that ends the program, but cannot be thrown
  };

  Level level;
  std::string text;
  Code code;  // as that of an Error
};

// Any thread may call it.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual void report(const Diagnostic& diagnostic) = 0;
  // Of a long task. `done` is 0 once that is over.
  virtual void progress(uint64_t done_bytes, uint64_t total_bytes, double seconds) = 0;
};

// Before any thread starts.
void set_listener(Listener* listener);
void report_diagnostic(const Diagnostic& diagnostic);

template <class... Args>
void note(Code code, fmt::format_string<Args...> format, Args&&... args) {
  report_diagnostic({Diagnostic::Level::note, fmt::format(format, std::forward<Args>(args)...), code});
}

template <class... Args>
void note_later(Code code, fmt::format_string<Args...> format, Args&&... args) {
  report_diagnostic({Diagnostic::Level::later, fmt::format(format, std::forward<Args>(args)...), code});
}

template <class... Args>
void warn(Code code, fmt::format_string<Args...> format, Args&&... args) {
  report_diagnostic({Diagnostic::Level::warning, fmt::format(format, std::forward<Args>(args)...), code});
}

template <class... Args>
void note(fmt::format_string<Args...> format, Args&&... args) {
  note(Code{}, format, std::forward<Args>(args)...);
}

template <class... Args>
void note_later(fmt::format_string<Args...> format, Args&&... args) {
  note_later(Code{}, format, std::forward<Args>(args)...);
}

template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  warn(Code{}, format, std::forward<Args>(args)...);
}

inline void report_status(std::string line) { report_diagnostic({Diagnostic::Level::status, std::move(line)}); }
inline void report_error(std::string text) { report_diagnostic({Diagnostic::Level::error, std::move(text)}); }

// Tells the listener how far a task is, five times a second, once it has taken a second.
class ProgressMeter {
 public:
  explicit ProgressMeter(uint64_t total_bytes);
  ProgressMeter(const ProgressMeter&) = delete;
  ProgressMeter& operator=(const ProgressMeter&) = delete;
  ~ProgressMeter();

  void update(uint64_t done_bytes);

 private:
  uint64_t total_;
  bool has_told_ = false;
  double start_, next_;
};

}  // namespace nmt::inline base
