// Runs the jobs of any number of threads on one ensemble, in batches that they share. Sentences join and leave a batch
// between its steps, so it stays full.
//
// The unit of work is one step of one batch, and the batch that has had the least work goes next. A step is too small
// to share well among cores, so on a CPU there is a batch for each thread. Only a batch that is alone gets all cores.
// A GPU gets two, so that it runs a step of one while the host reads that of the other.
//
// A caller takes steps itself until its jobs are done. So with one thread, nothing leaves the caller's thread.
#pragma once

#include <condition_variable>
#include <thread>

#include "search/batch.h"

namespace nmt::search {

constexpr Code cancelled{"cancelled"};

class Scheduler {
 public:
  // On a CPU, up to `threads` steps run at once. The batches may take `memory_share` of the device's free memory.
  Scheduler(const Ensemble& ensemble, int threads, double memory_share = 0.5);
  // No call may be running.
  ~Scheduler();

  // The hypotheses of each job. It throws what a batch of these jobs threw, or an Error with the code `cancelled`.
  // Neither harms any other call.
  std::vector<Hypotheses> run(std::span<const Job> jobs, const std::stop_token& stop = {},
                              const Progress& progress = {});

 private:
  struct Lane {
    Batch batch;
    std::unique_ptr<device::Device> core;  // a CPU device of one thread
    std::optional<Kind> kind;              // empty while the lane is closed
    std::list<Entry> entries;              // of the batch
    Load load;
    int64_t due = 0;  // when its next turn is, by `clock_`
    bool is_taken = false, is_in_step = false;
  };
  // How the jobs of a kind are spread, so that their lanes finish together.
  struct Sharing {
    int64_t lanes, tokens;  // the tokens of each
  };
  using Lock = std::unique_lock<std::mutex>;

  bool on_cpu() const { return ensemble_.device->traits().kind == device::DeviceKind::cpu; }
  Sharing sharing_for(const Call& call) const;
  void close_lanes();
  void open_lanes();
  std::vector<Entry> refill(Lane& lane);
  device::Device& equip(Lane& lane);
  bool take_turn(Lock& lock);
  int64_t cost_of(const Lane& lane, std::span<const Entry> joining) const;
  void hand_in(Lane& lane, std::vector<Hypotheses> results);
  void give_up(Lane& lane, const std::exception_ptr& failure);

  const Ensemble& ensemble_;
  const int threads_;     // that take turns at once
  const int most_alike_;  // lanes of one kind
  const BatchSizer sizer_;
  std::mutex mutex_;  // guards all below, but for the batch of a lane that is taken
  std::condition_variable changed_;
  JobQueue queue_;
  std::list<Lane> lanes_;
  int64_t clock_ = 0;  // counts work: the latest time at which a turn that has begun was due
  std::vector<std::thread> helpers_;
  bool is_closing_ = false;
};

}  // namespace nmt::search
