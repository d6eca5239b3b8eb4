// A bar with rate and time left, shown only on a terminal and only for work that takes over a second.
#pragma once

#include <cstdint>

namespace nmt::inline base {

class Progress {
 public:
  explicit Progress(uint64_t total_bytes);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  // Wipes the bar.
  ~Progress();

  void update(uint64_t done_bytes);

 private:
  uint64_t total_;
  bool on_terminal_;
  bool drawn_ = false;
  double start_, next_draw_;
};

}  // namespace nmt::inline base
