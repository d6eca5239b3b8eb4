#include "device/cuda/queue.h"

#include <utility>

#include "device/cuda/launch_log.h"

namespace nmt::device::cuda {

Queue::Queue(const Gpu& gpu, bool urgent, LaunchLog* log) : gpu_(gpu), log_(log), stream_(make_stream(urgent)) {}

void Queue::use_graphs(bool wanted, WarningSink warn) {
  if (counts_.launches > 0) drain();
  replayer_.reset();
  if (wanted) replayer_.emplace(counts_, warn);
}

void Queue::submit(const Work& work, Launch launch) {
  begin(work);
  if (replayer_) {
    held_.push_back(std::move(launch));
  } else {
    launch.start(launch, stream());
  }
  end(work);
}

void Queue::flush() {
  if (!replayer_ || held_.empty()) return;
  std::vector<Launch> run = std::exchange(held_, {});
  held_.reserve(run.size());
  replayer_->start(run, stream_.get());
}

cudaStream_t Queue::stream() {
  flush();
  return stream_.get();
}

void Queue::begin(const Work& work) {
  for (const Tensor& tensor : work.reads) backlog_.settle(tensor);
  for (const Tensor& tensor : work.writes) backlog_.settle(tensor);
  if (log_ != nullptr) log_->start(stream());
}

void Queue::end(const Work& work) {
  ++counts_.launches;
  if (log_ == nullptr) return;
  int64_t listed = 0;
  for (const Tensor& tensor : work.reads) listed += tensor.bytes();
  for (const Tensor& tensor : work.writes) listed += tensor.bytes();
  log_->stop(stream(), work.name, work.flops, work.bytes.value_or(listed));
}

void Queue::raise_shared_limit(const void* kernel) {
  if (!raised_.insert(kernel).second) return;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, gpu_.shared_limit),
        "raise a kernel's shared memory");
}

Queue::Tally* Queue::tally() {
  if (!tally_) {
    tally_ = allocate_bytes(sizeof(Tally));
    check(cudaMemsetAsync(tally_.get(), 0, sizeof(Tally), stream()), "clear memory");
  }
  return static_cast<Tally*>(tally_.get());
}

void Queue::drain() {
  backlog_.settle_all();
  record(drained_, stream());
  gpu_.wait(drained_);
}

}  // namespace nmt::device::cuda
