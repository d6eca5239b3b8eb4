// A stream, through which every launch goes with a list of the tensors that it reads and writes.
#pragma once

#include <initializer_list>
#include <optional>
#include <unordered_set>

#include "device/cuda/backlog.h"
#include "device/cuda/replayer.h"

namespace nmt::device::cuda {

class LaunchLog;

struct Work {
  const char* name;
  // They must be complete, as they decide what the backlog does first. Absent tensors may be listed.
  std::initializer_list<Tensor> reads, writes;
  double flops = 0;              // of matrix products
  std::optional<int64_t> bytes;  // to and from device memory, where that is not the sum of the two lists
};

class Queue {
 public:
  // `log` may be null.
  Queue(const Gpu& gpu, bool urgent, LaunchLog* log);

  // With graphs, submit() holds launches back until the next flush(), so that whole runs of them can be replayed.
  // Either way it waits for all that has been launched, and forgets its graphs so far.
  void use_graphs(bool wanted, WarningSink warn);

  const Gpu& gpu() const { return gpu_; }
  Backlog& backlog() { return backlog_; }
  Counts& counts() { return counts_; }
  const Counts& counts() const { return counts_; }

  void submit(const Work& work, Launch launch);
  void flush();

  // For work that is not submitted. It flushes, so that such work keeps its place in the order.
  cudaStream_t stream();
  // These two go round it.
  void begin(const Work& work);
  void end(const Work& work);

  // Lets a kernel have all the shared memory that the GPU allows.
  void raise_shared_limit(const void* kernel);

  // Where the blocks of a kernel leave their sums for the last of them to add up. Between kernels the count is 0.
  struct Tally {
    static constexpr int most_blocks = 2048;
    float sums[most_blocks][2];
    unsigned count;
  };
  Tally* tally();

  // Waits for all that has been launched.
  void drain();

 private:
  const Gpu& gpu_;
  LaunchLog* log_;
  Stream stream_;
  Counts counts_;
  std::optional<Replayer> replayer_;
  std::vector<Launch> held_;
  Event drained_ = make_event();
  Backlog backlog_{*this};
  DeviceBytes tally_;
  std::unordered_set<const void*> raised_;
};

}  // namespace nmt::device::cuda
