// Threads that take tasks in the order of their arrival.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace nmt::server {

class Workers {
 public:
  // Threads start as they are needed.
  explicit Workers(size_t most_threads) : most_threads_(most_threads) {}
  // Finishes all tasks.
  ~Workers();

  // The task must not throw.
  void add(std::function<void()> task);

 private:
  void work();

  const size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::thread> threads_;
  size_t idle_ = 0;
  bool is_closing_ = false;
};

}  // namespace nmt::server
