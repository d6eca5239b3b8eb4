// Simulated streams and events. Work runs as late as is legal: when the host waits for it, or for work that needs it.
#include <chrono>
#include <cstdio>
#include <deque>
#include <memory>
#include <thread>
#include <vector>

#include "gpu-sim/sim.h"

using namespace nmt::sim;

namespace {

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

// One recording of an event. A stream that waits for the event keeps this one, whatever is recorded later.
struct Recording {
  cudaStream_t stream;
  uint64_t count;
  double time = 0;
  bool happened = false;
};

}  // namespace

struct CUstream_st {
  std::deque<std::function<bool()>> work;
  uint64_t done = 0;
  bool destroyed = false;
};

struct CUevent_st {
  bool timed;
  std::shared_ptr<Recording> latest;
};

namespace nmt::sim {
namespace {

// A destroyed stream stays here, as its work still runs.
std::deque<CUstream_st>& streams() {
  static auto& all = *new std::deque<CUstream_st>;
  return all;
}

double last_call = 0, device_clock = 0;
cudaEvent_t last_queried = nullptr;

// The host has waited until a stream had nothing left to do, which leaves a real GPU idle.
void note_stall() {
  if (settings().show_stalls) std::fputs("gpu-sim: the host let a stream run dry\n", stderr);
}

bool run_until(cudaStream_t stream, uint64_t count) {
  for (; stream->done < count; ++stream->done) {
    if (!stream->work.front()()) return false;
    stream->work.pop_front();
  }
  return true;
}

}  // namespace

void enqueue(cudaStream_t stream, std::function<bool()> work, bool is_kernel) {
  if (stream == nullptr) fault("work went to the default stream, which has no order with the others");
  if (stream->destroyed) fault("work went to a destroyed stream");
  if (is_capturing(stream)) return add_node(stream, std::move(work), is_kernel);
  stream->work.push_back(std::move(work));
  last_queried = nullptr;
  last_call = now();
}

uint64_t queued_so_far(cudaStream_t stream) { return stream->done + stream->work.size(); }

bool advance(cudaStream_t stream, uint64_t count) {
  if (stream->done >= count) return true;
  open_device_memory(true);
  const bool reached = run_until(stream, count);
  open_device_memory(false);
  return reached;
}

void finish_all_streams() {
  const auto held = lock();
  note_stall();
  for (CUstream_st& stream : streams()) {
    while (!advance(&stream, queued_so_far(&stream))) std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

void spend_microseconds(int microseconds) { device_clock += 1e-6 * microseconds; }

double seconds_since_host_called() { return now() - last_call; }

}  // namespace nmt::sim

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  *greatest = -5;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned /*flags*/, int /*priority*/) {
  const auto held = lock();
  *stream = &streams().emplace_back();
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const auto held = lock();
  if (stream == nullptr || stream->destroyed) return cudaErrorInvalidResourceHandle;
  stream->destroyed = true;
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  *event = new CUevent_st{(flags & cudaEventDisableTiming) == 0};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto held = lock();
  if (event == nullptr) return cudaErrorInvalidResourceHandle;
  if (is_capturing(stream)) fault("events in a capture are not simulated");
  const auto recording = event->latest = std::make_shared<Recording>(Recording{stream, 0});
  enqueue(stream, [recording] {
    recording->time = device_clock;
    return recording->happened = true;
  });
  recording->count = queued_so_far(stream);
  return cudaSuccess;
}

// As on a GPU, an event that was never recorded holds nothing up.
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const auto held = lock();
  if (event == nullptr) return cudaErrorInvalidResourceHandle;
  if (is_capturing(stream)) fault("events in a capture are not simulated");
  enqueue(stream, [recording = event->latest] { return !recording || run_until(recording->stream, recording->count); });
  return cudaSuccess;
}

// One look starts nothing. A second one in a row is the host waiting.
cudaError_t cudaEventQuery(cudaEvent_t event) {
  const auto held = lock();
  if (event == nullptr) return cudaErrorInvalidResourceHandle;
  if (breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  if (!event->latest || event->latest->happened) return cudaSuccess;
  const bool reached = last_queried == event && advance(event->latest->stream, event->latest->count);
  if (reached && event->latest->stream->work.empty()) note_stall();
  last_queried = event;
  last_call = now();
  return reached ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop) {
  const auto held = lock();
  for (cudaEvent_t event : {start, stop}) {
    if (event == nullptr || !event->timed || !event->latest) return cudaErrorInvalidResourceHandle;
    if (!event->latest->happened) return cudaErrorNotReady;
  }
  *milliseconds = static_cast<float>(1e3 * (stop->latest->time - start->latest->time));
  return cudaSuccess;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
