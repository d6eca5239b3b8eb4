// What a CPU kernel works with: the threads, and scratch memory for each.
#pragma once

#include <algorithm>
#include <vector>

#include "base/pages.h"
#include "base/worker_team.h"
#include "device/device.h"

namespace nmt::device::cpu {

// Memory that only grows, and so stops allocating after the first passes. Growing loses the content.
class alignas(64) Scratch {
 public:
  float* floats(int64_t count) {
    if (count > capacity_) grow(count);
    return static_cast<float*>(memory_.get());
  }

 private:
  void grow(int64_t count);

  Pages memory_;
  int64_t capacity_ = 0;
};

// One task's part of a loop.
struct Share {
  int64_t begin, end;
  int task;
  Scratch& scratch;  // the running thread's own

  int64_t size() const { return end - begin; }
};

class Context {
 public:
  explicit Context(int threads) : team_(threads), scratch_(threads) {}

  WorkerTeam& team() { return team_; }
  // For results that the tasks of one loop leave for the caller to add up, in task order.
  Scratch& partial_results() { return partial_results_; }

  // How many tasks suit `count` items of about `elements` values each.
  int tasks_for(int64_t count, int64_t elements) const {
    const int64_t most = team_.size() == 1 ? 1 : 4 * team_.size();
    return static_cast<int>(
        std::clamp<int64_t>(count * elements / 8192, 1, std::min(most, std::max<int64_t>(count, 1))));
  }

  // Calls body(task, scratch) for each task in [0, count).
  template <class Body>
  void for_tasks(int64_t count, const Body& body) {
    team_.run(static_cast<int>(count), [&](int task, int thread) { body(task, scratch_[thread]); });
  }

  // Divides [0, count) into tasks_for(count, elements) shares, and calls body(share) on each.
  template <class Body>
  void for_shares(int64_t count, int64_t elements, const Body& body) {
    const int tasks = tasks_for(count, elements);
    team_.run(tasks, [&](int task, int thread) {
      body(Share{count * task / tasks, count * (task + 1) / tasks, task, scratch_[thread]});
    });
  }

  // Likewise for the elements of one long row, cut only between cache lines. It makes flat_tasks(count) shares.
  template <class Body>
  void for_flat(int64_t count, const Body& body) {
    for_shares(divide_up(count, flat_unit), flat_unit, [&](const Share& units) {
      body(Share{units.begin * flat_unit, std::min(units.end * flat_unit, count), units.task, units.scratch});
    });
  }
  int flat_tasks(int64_t count) const { return tasks_for(divide_up(count, flat_unit), flat_unit); }

 private:
  static constexpr int64_t flat_unit = 64;

  WorkerTeam team_;
  std::vector<Scratch> scratch_;
  Scratch partial_results_;
};

void copy_bytes(Context& context, void* to, const void* from, int64_t bytes);

}  // namespace nmt::device::cpu
