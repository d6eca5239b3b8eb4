#include "train/signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "base/clock.h"

namespace nmt::train {
namespace {

std::atomic<int> received{0};
std::atomic<double> first_interrupt{0};

void remember(int signal) {
  received = signal;
  if (signal != SIGINT) return;
  const double now = steady_seconds();
  if (first_interrupt == 0) first_interrupt = now;
  if (now - first_interrupt >= 1) _exit(128 + SIGINT);
}

}  // namespace

void catch_pause_signals() {
  struct sigaction action {};
  action.sa_handler = remember;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGTERM, SIGINT, SIGUSR1}) sigaction(signal, &action, nullptr);
}

int pause_signal() { return received; }

}  // namespace nmt::train
