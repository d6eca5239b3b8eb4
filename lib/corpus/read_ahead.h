// Reads and transforms the coming batches on threads of its own, while the trainer works on the current one.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "corpus/transform.h"

namespace nmt::corpus {

// The batches are those of the stream, in its order, whatever the number of threads.
class ReadAhead {
 public:
  ReadAhead(const std::vector<WeightedFolder>& folders, const tokenizer::Lexicon& lexicon,
            const BatchStream::Options& stream, const TransformOptions& transforms, double start, int threads);
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead();

  // Throws what reading this batch threw, so an error comes at the same update as it would without threads.
  void next(Batch& batch);

 private:
  void work(int threads);
  void hand_over(Batch& batch);

  BatchStream stream_;
  Transform transform_;

  std::mutex mutex_;  // guards all but the thread
  std::condition_variable changed_;
  std::deque<Batch> ready_;
  std::exception_ptr failure_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace nmt::corpus
