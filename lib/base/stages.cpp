#include "base/stages.h"

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

namespace nmt::inline base {
namespace {

class Chain {
 public:
  Chain(int threads, const std::function<bool(int)>& read, const std::vector<Stage>& stages)
      : threads_(threads), read_(read), stages_(stages), turns_(stages.size()) {}

  void run() {
    work(0);
    // Worker 0 has seen the end of the reading, so no thread can be added now.
    for (std::thread& thread : helpers_) thread.join();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void work(int worker) {
    uint64_t block = 0;
    try {
      while (read(worker, block) && pass_through(worker, block)) {
      }
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (block < failed_block_) {
        failed_block_ = block;
        failure_ = std::current_exception();
      }
      changed_.notify_all();
    }
    const std::lock_guard lock(read_mutex_);
    ended_ = true;
  }

  bool read(int worker, uint64_t& block) {
    const std::lock_guard lock(read_mutex_);
    if (ended_) return false;
    block = blocks_++;
    ended_ = true;  // stays so if read_ throws
    ended_ = !read_(worker);
    if (!ended_) add_helper();
    return !ended_;
  }

  // One thread a block, up to the limit: a small input starts few.
  void add_helper() {
    const int worker = static_cast<int>(helpers_.size()) + 1;
    if (worker >= threads_) return;
    try {
      helpers_.emplace_back([this, worker] { work(worker); });
    } catch (const std::system_error&) {
      threads_ = worker;  // The system allows no more threads, and the outcome is the same with fewer.
    }
  }

  bool pass_through(int worker, uint64_t block) {
    for (size_t index = 0; index < stages_.size(); ++index) {
      const Stage& stage = stages_[index];
      if (stage.in_order) {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return turns_[index] == block || failed_block_ < block; });
        if (failed_block_ < block) return false;
      }
      stage.run(worker);
      if (stage.in_order) {
        const std::lock_guard lock(mutex_);
        ++turns_[index];
        changed_.notify_all();
      }
    }
    return true;
  }

  int threads_;
  const std::function<bool(int)>& read_;
  const std::vector<Stage>& stages_;

  std::mutex read_mutex_;  // guards the next three
  std::vector<std::thread> helpers_;
  uint64_t blocks_ = 0;
  bool ended_ = false;

  std::mutex mutex_;  // guards the rest
  std::condition_variable changed_;
  std::vector<uint64_t> turns_;  // the block that each stage takes next
  uint64_t failed_block_ = UINT64_MAX;
  std::exception_ptr failure_;
};

}  // namespace

void run_stages(int threads, const std::function<bool(int)>& read, const std::vector<Stage>& stages) {
  Chain(threads, read, stages).run();
}

}  // namespace nmt::inline base
