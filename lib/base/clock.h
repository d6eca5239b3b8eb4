// Elapsed and calendar time, in seconds.
#pragma once

#include <chrono>

namespace nmt::inline base {

// From an arbitrary start; never goes back.
inline double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline double unix_seconds() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

// Adds the time of its own life to a total.
class ScopedTimer {
 public:
  explicit ScopedTimer(double& total) : total_(total) {}
  ScopedTimer(const ScopedTimer&) = delete;
  ScopedTimer& operator=(const ScopedTimer&) = delete;
  ~ScopedTimer() { total_ += steady_seconds() - start_; }

 private:
  double& total_;
  double start_ = steady_seconds();
};

}  // namespace nmt::inline base
