// Ends this process, and so the job, when a rank falls silent or the whole job stops making progress.
#pragma once

#include <future>
#include <thread>

#include "base/error.h"
#include "comm/topology.h"
#include "comm/transport.h"

namespace nmt::comm {

constexpr Code no_progress{"no-progress"};

// Rank 0 trades beats with every other rank, on a thread of its own. A dead, stopped or cut-off rank misses its
// beats. A hung device or disk leaves the beats alone, but then all ranks come to wait, and none notes activity.
// Long work on any one rank notes activity, so it trips neither rule.
class Watchdog {
 public:
  // With no transport, it watches this process alone.
  Watchdog(Transport* transport, const Topology& topology, double timeout);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

 private:
  struct Contact {
    int rank;
    double heard;
    std::string step;
  };

  void watch(const std::future<void>& stopped);
  void trade_beats(double now);
  void judge(double now) const;

  Transport* transport_;
  int rank_;
  Topology topology_;
  double timeout_, interval_;
  std::vector<Contact> contacts_;
  double last_progress_;
  std::promise<void> stop_;
  std::thread thread_;
};

// Empty for an exception that is not ours.
Code code_of(const std::exception& error);

// Says why, and exits with status 1 at once: other threads may be waiting for ranks that will never answer.
[[noreturn]] void abandon_job(std::string_view reason, Code code);

}  // namespace nmt::comm
