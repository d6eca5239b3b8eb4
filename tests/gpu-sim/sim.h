// What the parts of the GPU simulator share. nmt-cuda(7) says what it checks.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <mutex>
#include <string>

namespace nmt::sim {

// From the environment, as NMT_SIM_DEVICES and so on; settings() in device.cpp has the names and defaults.
struct Settings {
  int devices, capability, multiprocessors, seed;
  int code_capability;  // of the kernels; above `capability`, they cannot run
  int status;           // a cudaError_t that the runtime starts with
  int epilogues;        // -1: cuBLASLt has none; 0: none for gradients; 1: also the one that writes a mask; 2: all
  int epilogue_microseconds;  // that an epilogue for gradients adds to its GEMM
  int refusals;          // at their calls, cuBLASLt declines 1: shared algorithms; 2: also the first that it offers
  int driver;            // its version, as CUDA numbers it
  int network_groups;    // NCCL groups that succeed before the network fails
  int patience_seconds;  // for a peer to match a transfer
  bool count_only;       // launches are checked, and then dropped; only the smallest buffers hold anything
  bool blas_in_graphs;   // whether cuBLASLt lets itself be captured
  bool show_stalls;      // whether to say when the host waits until a stream is empty
  std::string wrong;     // the parts that give wrong results, with commas between; see is_wrong()

  int shared_limit() const {
    return capability >= 90 ? 232448 : capability >= 80 ? 101376 : capability >= 70 ? 65536 : 49152;
  }
};
const Settings& settings();

// Whether NMT_SIM_WRONG plants a silent fault in this part:
//   graphs         a graph keeps the arguments that it was captured with
//   epilogue       cuBLASLt adds no bias, unless it also writes a mask
//   relu-mask      it reads ReLU's mask in another order of bits than it wrote it
//   bias-gradient  it sums only half of the terms
//   shared         an algorithm that was found for another problem leaves the last row out
//   split          one that may split its sums loses the last of four parts
//   gemm           every GEMM does that
//   once           only the first GEMM does
//   exponential    the fast one has the base 2
//   fragments      tensor cores transpose their second operand
bool is_wrong(std::string_view part);

// Ends the process, for what a real GPU would answer with a hang, a crash or a wrong result.
[[noreturn]] void fault(const std::string& what);

// Held by every call that touches streams or memory.
std::unique_lock<std::recursive_mutex> lock();

int current_device();
bool loads_kernels_lazily();
// Whether NCCL has been given a transfer with another rank.
bool has_used_network();

// Faults unless the bytes lie within one live allocation on the device.
void require_device_memory(const void* first, size_t bytes, const char* user);
// False for all but small blocks if launches are only counted.
bool has_content(const void* device_memory);
bool is_pinned(const void* first, size_t bytes);
// Device memory is open only while a stream runs, so that the host cannot use it.
void open_device_memory(bool open);

// Work returns false if it cannot end yet, and is then called again later.
void enqueue(cudaStream_t stream, std::function<bool()> work, bool is_kernel = false);
uint64_t queued_so_far(cudaStream_t stream);
// Runs the stream's first `count` pieces of work, and only what they depend on. False if one of them cannot end yet.
bool advance(cudaStream_t stream, uint64_t count);
void finish_all_streams();
double seconds_since_host_called();

// Events read a clock that only launches advance, so that whatever is chosen by timing is the same in every run.
constexpr int launch_microseconds = 3;
void spend_microseconds(int microseconds);

bool is_capturing(cudaStream_t stream);
void add_node(cudaStream_t stream, std::function<bool()> work, bool is_kernel);
// For the calls that a capture forbids. If one is under way that forbids them to this thread, it is now invalid.
bool breaks_capture();

// Copies a kernel's arguments, and returns what each of its threads does.
using Binder = std::function<void()> (*)(const void* kernel, void** arguments);
cudaError_t enqueue_kernel(const cudaLaunchConfig_t& config, const void* kernel, Binder binder, void** arguments);
// Checks a launch of a kernel that has been enqueued before, and sets `work` to it.
cudaError_t kernel_work(const cudaLaunchConfig_t& config, const void* kernel, void** arguments,
                        std::function<bool()>& work);
void run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread);

}  // namespace nmt::sim
