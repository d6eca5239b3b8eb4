#include "corpus/read_ahead.h"

#include "base/stages.h"
#include "base/thread.h"

namespace nmt::corpus {

ReadAhead::ReadAhead(const std::vector<WeightedFolder>& folders, const tokenizer::Lexicon& lexicon,
                     const BatchStream::Options& stream, const TransformOptions& transforms, double start, int threads)
    : stream_(folders, stream, start),
      transform_(transforms, folders, lexicon, threads),
      thread_(start_thread([this, threads] { work(threads); })) {}

ReadAhead::~ReadAhead() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void ReadAhead::next(Batch& batch) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !ready_.empty() || failure_; });
  if (ready_.empty()) std::rethrow_exception(failure_);
  batch = std::move(ready_.front());
  ready_.pop_front();
  changed_.notify_all();
}

void ReadAhead::work(int threads) {
  try {
    std::vector<Batch> batches(threads);
    const auto read = [&](int worker) {
      if (const std::lock_guard lock(mutex_); stopping_) return false;
      stream_.next(batches[worker]);
      return true;
    };
    run_stages(threads, read,
               {in_parallel([&](int worker) { transform_.apply(batches[worker], worker); }),
                in_order([&](int worker) { hand_over(batches[worker]); })});
  } catch (...) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
    changed_.notify_all();
  }
}

void ReadAhead::hand_over(Batch& batch) {
  constexpr size_t most_ready = 4;  // bridges the loading of a window
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return ready_.size() < most_ready || stopping_; });
  ready_.push_back(std::move(batch));
  changed_.notify_all();
}

}  // namespace nmt::corpus
