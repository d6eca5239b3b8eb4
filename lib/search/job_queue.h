// The jobs that are waiting for a search, from any number of callers, and the batches that they make.
#pragma once

#include <deque>
#include <exception>
#include <stop_token>

#include "device/device.h"
#include "search/job.h"

namespace nmt::search {

// The jobs of one caller.
struct Call {
  Call(std::span<const Job> all, std::stop_token token);

  double share_taken() const;  // by tokens

  std::span<const Job> jobs;
  std::stop_token stop;
  std::vector<Hypotheses> results;
  std::vector<size_t> waiting;  // the next to be taken comes last
  size_t running = 0;           // jobs that are taken, and not yet finished
  std::exception_ptr failure;
  bool is_apart = false;  // whether it gets batches of its own, as one that it shared has failed
};

struct Entry {
  Call* call;
  size_t index;

  const Job& job() const { return call->jobs[index]; }
};

// A batch ends once it has reached either.
struct BatchLimits {
  int64_t tokens, sentences;
};

// On a CPU, the source tokens that take about the memory of a training pass. A GPU is offered more.
int64_t usual_batch_tokens(const device::DeviceTraits& traits, const SearchOptions& options);
BatchLimits batch_limits(const device::DeviceTraits& traits, const SearchOptions& options, int64_t members);

// The callers take turns to lead a batch, and the others fill it up. For one thread at a time.
class JobQueue {
 public:
  void add(Call& call);
  // Its waiting jobs are dropped.
  void withdraw(Call& call);

  bool empty() const { return calls_.empty(); }
  // The first of the next batch.
  const Job& next() const { return calls_.front()->jobs[calls_.front()->waiting.back()]; }
  // Of all the waiting jobs.
  size_t size() const;
  int64_t tokens() const { return tokens_; }

  std::vector<Entry> take(const BatchLimits& limits);
  // Undoes take(), for all of a batch or for its end.
  void put_back(std::span<const Entry> entries);

 private:
  std::deque<Call*> calls_;  // that have waiting jobs
  int64_t tokens_ = 0;
};

}  // namespace nmt::search
