#include "server/workers.h"

#include "base/thread.h"

namespace nmt::server {

Workers::~Workers() {
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Workers::add(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  if (idle_ <= tasks_.size() && threads_.size() < most_threads_) threads_.push_back(start_thread([this] { work(); }));
  tasks_.push_back(std::move(task));
  changed_.notify_one();
}

void Workers::work() {
  for (std::unique_lock lock(mutex_);; lock.lock()) {
    ++idle_;
    changed_.wait(lock, [this] { return is_closing_ || !tasks_.empty(); });
    --idle_;
    if (tasks_.empty()) return;
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace nmt::server
