// The CUDA runtime, wrapped once: errors as exceptions, owning handles, and the one way in which the host waits.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>
#include <string>

#include "device/cuda/paths.h"

namespace nmt::device::cuda {

// `action` completes "cannot ...".
void check(cudaError_t status, const char* action);
void check_launch(cudaError_t status, const char* kernel);

template <class Pointer, auto destroy>
struct Destroyer {
  void operator()(Pointer handle) const { destroy(handle); }
};
template <class Pointer, auto destroy>
using Handle = std::unique_ptr<std::remove_pointer_t<Pointer>, Destroyer<Pointer, destroy>>;

using Stream = Handle<cudaStream_t, cudaStreamDestroy>;
using Event = Handle<cudaEvent_t, cudaEventDestroy>;
using DeviceBytes = Handle<void*, cudaFree>;

// An urgent stream's blocks are started before those of other streams.
Stream make_stream(bool urgent);
Event make_event(bool timed = false);
DeviceBytes allocate_bytes(int64_t bytes);

void record(const Event& event, cudaStream_t stream);
bool has_happened(const Event& event);
double seconds_between(const Event& start, const Event& stop);

struct Gpu {
  int index = 0;
  std::string name;
  int code_capability = 0;  // that the kernels in use were compiled for: 75 for sm_75
  int multiprocessors = 0;
  int shared_limit = 0;  // bytes a block
  std::array<bool, names_of(Path{}).size()> paths_off{};

  bool takes(Path path) const { return !paths_off[static_cast<size_t>(path)]; }

  // Set while there is a link. The first throws if it has failed, which would otherwise leave wait() waiting for ever.
  std::function<void()> watch_link, drain_link;

  void wait(const Event& event) const;
};

}  // namespace nmt::device::cuda
