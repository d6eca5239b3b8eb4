#include "train/signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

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

// The handler gets a thread of its own. oneDNN's fp32 kernel for AVX2 points the stack pointer into the heap while it
// works, so a handler that ran on a computing thread would corrupt that.
void catch_pause_signals() {
  struct sigaction action {};
  action.sa_handler = remember;
  action.sa_flags = SA_RESTART;
  sigset_t caught;
  sigemptyset(&caught);
  std::thread([] {
    for (;;) pause();
  }).detach();
  for (const int signal : {SIGTERM, SIGINT, SIGUSR1}) {
    sigaddset(&caught, signal);
    sigaction(signal, &action, nullptr);
  }
  pthread_sigmask(SIG_BLOCK, &caught, nullptr);
}

int pause_signal() { return received; }

}  // namespace nmt::train
