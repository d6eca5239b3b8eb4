// The last sign that this process is getting somewhere, for the watchdog to read.
#pragma once

#include <atomic>

#include "base/clock.h"

namespace nmt::inline base {

struct Activity {
  std::atomic<const char*> step{"starting"};  // a literal that completes "it was ..."
  std::atomic<double> time{steady_seconds()};
};

inline Activity& activity() {
  static Activity state;
  return state;
}

// Long work calls this every few seconds at least.
inline void note_activity() { activity().time = steady_seconds(); }

inline void begin_step(const char* step) {
  activity().step = step;
  note_activity();
}

}  // namespace nmt::inline base
