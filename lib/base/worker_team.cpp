#include "base/worker_team.h"

#include <utility>

#include "base/clock.h"
#include "base/thread.h"

namespace nmt::inline base {
namespace {

// Waits until `value` differs from `old`: awake for about the gap between two ops, then asleep.
template <class T>
void wait_for_change(const std::atomic<T>& value, T old) {
  const double give_up = steady_seconds() + 200e-6;
  while (value.load() == old) {
    if (steady_seconds() > give_up) value.wait(old);
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
}

}  // namespace

WorkerTeam::WorkerTeam(int threads) : queues_(threads) {
  threads_.reserve(threads);
  try {
    for (int thread = 1; thread < threads; ++thread)
      threads_.push_back(start_thread([this, thread] { serve(thread); }));
  } catch (...) {
    stop();
    throw;
  }
}

WorkerTeam::~WorkerTeam() { stop(); }

void WorkerTeam::stop() {
  stopping_ = true;
  round_ += 2;
  round_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void WorkerTeam::run(int tasks, const void* body, Call call) {
  if (tasks <= 1 || size() == 1) {
    for (int task = 0; task < tasks; ++task) call(body, task, 0);
    return;
  }
  body_ = body;
  call_ = call;
  for (int64_t thread = 0; thread < size(); ++thread) {
    queues_[thread].next = static_cast<int>(thread * tasks / size());
    queues_[thread].end = static_cast<int>((thread + 1) * tasks / size());
  }
  ++round_;
  round_.notify_all();
  take_tasks(0);
  ++round_;
  while (const int inside = inside_.load()) wait_for_change(inside_, inside);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void WorkerTeam::take_tasks(int thread) {
  try {
    for (int step = 0; step < size(); ++step) {
      Queue& queue = queues_[(thread + step) % size()];
      while (queue.next.load(std::memory_order_relaxed) < queue.end) {
        const int task = queue.next++;
        if (task < queue.end) call_(body_, task, thread);
      }
    }
  } catch (...) {
    const std::lock_guard lock(failure_mutex_);
    failure_ = std::current_exception();
  }
}

void WorkerTeam::serve(int thread) {
  for (uint32_t seen = 0; !stopping_;) {
    wait_for_change(round_, seen);
    seen = round_;
    if (seen % 2 == 0) continue;
    ++inside_;
    if (round_ == seen) take_tasks(thread);
    --inside_;
    inside_.notify_all();
  }
}

}  // namespace nmt::inline base
