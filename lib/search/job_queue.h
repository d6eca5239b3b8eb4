// The jobs that are waiting for a search, from any number of callers.
#pragma once

#include <exception>
#include <list>
#include <stop_token>

#include "search/batch_size.h"

namespace nmt::search {

struct Call;

// Jobs share a batch only if they are of one kind. Short calls have batches of their own, whose steps are quick.
struct Kind {
  Job::Shape shape;
  bool is_short = false;
  const Call* only_caller = nullptr;

  bool operator==(const Kind&) const = default;
};

// The jobs of one caller. Of those that are alike, only the first is searched.
struct Call {
  Call(std::span<const Job> all, std::stop_token token);

  const Job& next() const { return jobs[waiting.back()]; }
  Kind next_kind() const;
  bool is_wanted() const { return !failure && !stop.stop_requested(); }
  double share_done() const { return static_cast<double>(done_tokens) / static_cast<double>(all_tokens); }
  // Of a job that was taken.
  void finish(size_t index, Hypotheses found);
  std::vector<Hypotheses> take_results();

  std::span<const Job> jobs;
  std::stop_token stop;
  std::vector<Hypotheses> results;
  std::vector<size_t> originals;  // for each job, the first that is like it
  std::vector<size_t> waiting;    // the next to be taken comes last
  size_t running = 0;             // jobs that are taken, and not yet finished
  int64_t all_tokens = 0, waiting_tokens = 0, done_tokens = 0;
  std::exception_ptr failure;
  bool is_apart = false;  // whether it gets batches of its own, as one that it shared has failed
};

struct Entry {
  Call* call;
  size_t index;

  const Job& job() const { return call->jobs[index]; }
};

// The callers take turns, a job each. For one thread at a time.
class JobQueue {
 public:
  void add(Call& call);
  // Its waiting jobs are dropped.
  void withdraw(Call& call);

  // That have waiting jobs.
  const std::list<Call*>& calls() const { return calls_; }
  // Whose turn it is, among those whose next job is of this kind. Null if there is none.
  const Call* first_of(const Kind& kind) const;

  // For a batch that holds `load`, as many jobs as fit. The last may pass the limit of tokens, and the first job of an
  // empty batch any limit.
  std::vector<Entry> take(const Kind& kind, const BatchSizer& sizer, Load load, const Load& limits);
  // Undoes the taking of one.
  void put_back(const Entry& entry);

 private:
  std::list<Call*> calls_;
};

}  // namespace nmt::search
