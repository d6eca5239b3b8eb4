#include "device/cuda/runtime.h"

#include <chrono>
#include <thread>

#include "device/codes.h"

namespace nmt::device::cuda {

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  const char* cure = "run `make gpu-check` to test this GPU";
  if (status == cudaErrorMemoryAllocation) cure = "stop other programs on this GPU";
  if (status == cudaErrorInsufficientDriver || status == cudaErrorUnsupportedPtxVersion) {
    cure = "install an NVIDIA driver as new as the CUDA toolkit";
  }
  const Code code = status == cudaErrorMemoryAllocation ? gpu_memory_full : gpu_unusable;
  fail(code, "GPU: cannot {}: {}; {}", action, cudaGetErrorString(status), cure);
}

void check_launch(cudaError_t status, const char* kernel) {
  if (status != cudaSuccess) check(status, fmt::format("launch {}", kernel).c_str());
}

Stream make_stream(bool urgent) {
  int least = 0, greatest = 0;
  check(cudaDeviceGetStreamPriorityRange(&least, &greatest), "read the stream priorities");
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, urgent ? greatest : least), "make a stream");
  return Stream(stream);
}

Event make_event(bool timed) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, timed ? cudaEventDefault : cudaEventDisableTiming), "make an event");
  return Event(event);
}

DeviceBytes allocate_bytes(int64_t bytes) {
  void* memory = nullptr;
  // An empty allocation would be null, which is how an absent tensor looks.
  const cudaError_t status = cudaMalloc(&memory, std::max<int64_t>(bytes, 1));
  if (status != cudaSuccess) check(status, fmt::format("allocate {} MiB", bytes >> 20).c_str());
  return DeviceBytes(memory);
}

void record(const Event& event, cudaStream_t stream) { check(cudaEventRecord(event.get(), stream), "record an event"); }

bool has_happened(const Event& event) {
  const cudaError_t status = cudaEventQuery(event.get());
  if (status != cudaErrorNotReady) check(status, "finish its work");
  return status == cudaSuccess;
}

double seconds_between(const Event& start, const Event& stop) {
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), "read an event's time");
  return milliseconds / 1e3;
}

// Spins at first, as a decoding step is short, and then sleeps, to leave the core to NCCL and the data reader.
void Gpu::wait(const Event& event) const {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  while (!has_happened(event)) {
    if (watch_link) watch_link();
    if (std::chrono::steady_clock::now() - start > 2ms) std::this_thread::sleep_for(50us);
  }
}

}  // namespace nmt::device::cuda
