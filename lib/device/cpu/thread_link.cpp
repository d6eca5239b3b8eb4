#include "device/cpu/thread_link.h"

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/clock.h"
#include "base/thread.h"
#include "device/cpu/kernels.h"

namespace nmt::device::cpu {
namespace {

class ThreadLink : public Link {
 public:
  explicit ThreadLink(Peers& peers) : peers_(peers), thread_(start_thread([this] { serve(); })) {}

  ~ThreadLink() override {
    change([&] { called_ = stopping_ = true; });
    thread_.join();
  }

  // The CPU device has finished each op by the time it returns.
  void follow_device() override {}

  void run(const Op& op) override { queued_.jobs.emplace_back(op); }

  void start(Label label, std::span<const Transfer> transfers) override {
    queued_.jobs.emplace_back(Start{label, transfers.size()});
    queued_.transfers.insert(queued_.transfers.end(), transfers.begin(), transfers.end());
  }

  void await(Label label) override { queued_.jobs.emplace_back(Await{label}); }
  int depth() const override { return 64; }

  // Work is handed over here, so that the thread wakes once for a whole bucket.
  Ticket mark() override {
    queued_.jobs.emplace_back(Mark{});
    change([&] {
      handed_.jobs.insert(handed_.jobs.end(), queued_.jobs.begin(), queued_.jobs.end());
      handed_.transfers.insert(handed_.transfers.end(), queued_.transfers.begin(), queued_.transfers.end());
      called_ = true;
    });
    queued_.clear();
    return ++marks_;
  }

  void hold_device_until(Ticket ticket) override {
    std::unique_lock lock(mutex_);
    if (reached_ < ticket) {
      const ScopedTimer timer(held_seconds_);
      peers_.set_urgent(true);
      changed_.wait(lock, [&] { return reached_ >= ticket || failure_; });
      peers_.set_urgent(false);
    }
    if (failure_) std::rethrow_exception(failure_);
  }

  double held_seconds() override { return held_seconds_; }

 private:
  struct Mark {};
  struct Start {
    Label label;
    size_t transfers;
  };
  struct Await {
    Label label;
  };
  using Job = std::variant<Op, Start, Await, Mark>;
  struct Work {
    std::vector<Job> jobs;
    std::vector<Transfer> transfers;
    void clear() {
      jobs.clear();
      transfers.clear();
    }
  };

  template <class Action>
  void change(const Action& action) {
    {
      const std::lock_guard lock(mutex_);
      action();
    }
    changed_.notify_all();
  }

  void serve() {
    try {
      Context context(1);
      for (Work work;; work.clear()) {
        peers_.advance(called_);
        {
          std::unique_lock lock(mutex_);
          changed_.wait(lock, [&] { return stopping_ || !handed_.jobs.empty(); });
          if (handed_.jobs.empty()) return;
          std::swap(work, handed_);
          called_ = stopping_;
        }
        perform(work, context);
      }
    } catch (...) {
      change([&] { failure_ = std::current_exception(); });
    }
  }

  void perform(const Work& work, Context& context) {
    std::span<const Transfer> transfers = work.transfers;
    const auto perform_job = [&]<class Kind>(const Kind& job) {
      if constexpr (std::is_same_v<Kind, Start>) {
        peers_.start(job.label, transfers.first(job.transfers));
        transfers = transfers.subspan(job.transfers);
      } else if constexpr (std::is_same_v<Kind, Await>) {
        peers_.await(job.label);
      } else if constexpr (std::is_same_v<Kind, Mark>) {
        change([&] { ++reached_; });
      } else {
        run_kernel(context, job);
      }
    };
    for (const Job& job : work.jobs) std::visit(perform_job, job);
  }

  Peers& peers_;
  Work queued_;
  Ticket marks_ = 0;
  double held_seconds_ = 0;

  std::atomic<bool> called_{false};  // the thread has more to do than to advance transfers
  std::mutex mutex_;                 // guards the next four
  Work handed_;
  Ticket reached_ = 0;
  bool stopping_ = false;
  std::exception_ptr failure_;
  std::condition_variable changed_;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Link> make_thread_link(Peers& peers) { return std::make_unique<ThreadLink>(peers); }

}  // namespace nmt::device::cpu
