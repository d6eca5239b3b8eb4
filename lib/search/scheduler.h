// Runs the jobs of any number of threads on one ensemble, in batches that they share.
//
// A decoding step is too small to share well among cores. So on a CPU each thread takes whole batches, in a lane with a
// device of its own. Only when there are too few sentences for that do all cores work on one batch. A GPU gets two
// lanes, which one thread serves in turn, so that it runs a step of one while the host reads that of the other.
//
// A caller works on batches itself while it has jobs waiting. So with one thread, nothing leaves the caller's thread.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "search/job_queue.h"
#include "search/search.h"

namespace nmt::search {

// Models over one vocabulary, with their weights on one device.
struct Ensemble {
  struct Network {
    std::function<std::unique_ptr<model::Model>()> make;  // a model keeps notes of its batch, so each lane has its own
    const model::Weights* weights;
  };

  device::Device* device = nullptr;
  std::vector<Network> networks;
  Alphabet alphabet;
  mutable std::mutex device_turn;  // held by whoever uses `device` itself
};

constexpr Code cancelled{"cancelled"};

class Scheduler {
 public:
  // On a CPU, up to `threads` batches run at once. They may take `memory_share` of the device's free memory.
  Scheduler(const Ensemble& ensemble, int threads, double memory_share = 0.5);
  // No call may be running.
  ~Scheduler();

  // The hypotheses of each job. It throws what a batch of these jobs threw, or an Error with the code `cancelled`.
  // Neither harms any other call.
  std::vector<Hypotheses> run(std::span<const Job> jobs, const std::stop_token& stop = {},
                              const Progress& progress = {});

 private:
  struct Lane {
    std::unique_ptr<device::Device> own_device;  // null if it uses the ensemble's
    std::vector<std::unique_ptr<model::Model>> models;
    std::unique_ptr<Predictor> predictor;
    std::vector<Entry> batch;
    std::unique_ptr<Search> search;  // of that batch; null between batches
    bool is_taken = false;
  };
  using Lock = std::unique_lock<std::mutex>;

  bool on_cpu() const { return ensemble_.device->traits().kind == device::DeviceKind::cpu; }
  BatchLimits limits_of(const Job& job) const;
  void plan();
  void help();
  bool work(Lock& lock, const Call* caller);
  std::vector<Lane*> take_lanes();
  std::vector<Entry> take_batch(const Lane& lane);
  void advance(Lane& lane);
  void equip(Lane& lane);
  void start(Lane& lane);
  void end_batch(Lane& lane, std::vector<Hypotheses> results, const std::exception_ptr& failure);

  const Ensemble& ensemble_;
  const double memory_share_;
  std::mutex mutex_;  // guards all below, but for the content of a lane that is taken
  std::condition_variable changed_;
  JobQueue queue_;
  int64_t shared_tokens_ = 0;  // that are being shared out among the lanes; 0 if too few are waiting for that
  Lane whole_;                 // for the device with all its cores
  std::vector<Lane> lanes_;
  std::vector<std::thread> helpers_;
  bool is_closing_ = false;
};

}  // namespace nmt::search
