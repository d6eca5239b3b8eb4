// Threads that share out the tasks of a short loop, with microsecond latency and no allocation.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace nmt::inline base {

// Each thread starts on its own run of tasks, which keeps rows in the cache of the core that made them, and then
// takes what others have left. The caller never waits for a thread that has not started, and an idle thread soon
// sleeps, so a busy machine slows a loop only by the time that it takes away.
class WorkerTeam {
 public:
  explicit WorkerTeam(int threads);
  WorkerTeam(const WorkerTeam&) = delete;
  WorkerTeam& operator=(const WorkerTeam&) = delete;
  ~WorkerTeam();

  int size() const { return static_cast<int>(queues_.size()); }

  // Calls body(task, thread) for each task in [0, tasks). The caller is thread 0.
  template <class Body>
  void run(int tasks, const Body& body) {
    run(tasks, &body,
        [](const void* erased, int task, int thread) { (*static_cast<const Body*>(erased))(task, thread); });
  }

 private:
  using Call = void (*)(const void* body, int task, int thread);
  struct alignas(64) Queue {
    std::atomic<int> next{0};
    int end = 0;
  };

  void stop();
  void run(int tasks, const void* body, Call call);
  void take_tasks(int thread);
  void serve(int thread);

  std::vector<Queue> queues_;
  const void* body_ = nullptr;
  Call call_ = nullptr;
  std::atomic<uint32_t> round_{0};  // odd while a loop is open
  std::atomic<int> inside_{0};      // threads that may be reading the open loop
  std::atomic<bool> stopping_{false};
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::vector<std::thread> threads_;
};

}  // namespace nmt::inline base
