// The simulated cards: their settings and properties, the runtime's errors, and the limits on a launch.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

#include "gpu-sim/sim.h"

namespace nmt::sim {
namespace {

constexpr int default_shared_limit = 48 << 10;

int device_in_use = 0;

int variable(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::atoi(value) : otherwise;
}

std::string text_of(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

int& shared_limit_of(const void* kernel) {
  static auto& limits = *new std::map<const void*, int>;
  return limits.try_emplace(kernel, default_shared_limit).first->second;
}

std::map<const void*, Binder>& binders() {
  static auto& all = *new std::map<const void*, Binder>;
  return all;
}

}  // namespace

const Settings& settings() {
  static const int capability = variable("NMT_SIM_CAPABILITY", 90);
  static const Settings read{.devices = variable("NMT_SIM_DEVICES", 8),
                             .capability = capability,
                             .multiprocessors = variable("NMT_SIM_MULTIPROCESSORS", 2),
                             .seed = variable("NMT_SIM_SEED", 1),
                             .code_capability = variable("NMT_SIM_CODE_CAPABILITY", capability),
                             .status = variable("NMT_SIM_STATUS", cudaSuccess),
                             .epilogues = variable("NMT_SIM_EPILOGUES", 2),
                             .epilogue_microseconds = variable("NMT_SIM_EPILOGUE_MICROSECONDS", 0),
                             .refusals = variable("NMT_SIM_REFUSALS", 0),
                             .driver = variable("NMT_SIM_DRIVER", CUDART_VERSION),
                             .network_groups = variable("NMT_SIM_NETWORK_GROUPS", INT32_MAX),
                             .patience_seconds = variable("NMT_SIM_PATIENCE", 120),
                             .count_only = variable("NMT_SIM_COUNT_ONLY", 0) != 0,
                             .blas_in_graphs = variable("NMT_SIM_BLAS_IN_GRAPHS", 1) != 0,
                             .show_stalls = variable("NMT_SIM_SHOW_STALLS", 0) != 0,
                             .wrong = text_of("NMT_SIM_WRONG")};
  return read;
}

bool is_wrong(std::string_view part) {
  return !settings().wrong.empty() &&
         ("," + settings().wrong + ",").find("," + std::string(part) + ",") != std::string::npos;
}

void fault(const std::string& what) {
  std::fprintf(stderr, "gpu-sim: %s\n", what.c_str());
  std::_Exit(70);
}

std::unique_lock<std::recursive_mutex> lock() {
  static auto& mutex = *new std::recursive_mutex;
  return std::unique_lock(mutex);
}

int current_device() { return device_in_use; }

bool loads_kernels_lazily() {
  static const bool lazily = text_of("CUDA_MODULE_LOADING") != "EAGER";
  return lazily;
}

cudaError_t enqueue_kernel(const cudaLaunchConfig_t& config, const void* kernel, Binder binder, void** arguments) {
  const auto held = lock();
  if (binders().insert_or_assign(kernel, binder).second && loads_kernels_lazily() && has_used_network())
    fault("a kernel was loaded at its first launch, which would wait for ever behind a transfer with a dead rank");
  std::function<bool()> work;
  const cudaError_t status = kernel_work(config, kernel, arguments, work);
  if (status == cudaSuccess) enqueue(config.stream, std::move(work), /*is_kernel=*/true);
  return status;
}

cudaError_t kernel_work(const cudaLaunchConfig_t& config, const void* kernel, void** arguments,
                        std::function<bool()>& work) {
  if (!binders().contains(kernel)) return cudaErrorInvalidDeviceFunction;
  const dim3 grid = config.gridDim, block = config.blockDim;
  const uint64_t threads = uint64_t{block.x} * block.y * block.z;
  if (threads == 0 || threads > 1024 || block.z > 64 || grid.x == 0 || grid.y == 0 || grid.z == 0 ||
      grid.x > INT32_MAX || grid.y > 65535 || grid.z > 65535) {
    return cudaErrorInvalidConfiguration;
  }
  if (config.dynamicSmemBytes > static_cast<size_t>(shared_limit_of(kernel))) return cudaErrorInvalidValue;
  // Even a count runs the kernel of one thread that judges an update, so that training goes on.
  const bool runs = !settings().count_only || threads == 1;
  work = [config, runs, thread = binders()[kernel](kernel, arguments)] {
    spend_microseconds(launch_microseconds);
    if (runs) run_grid(config, thread);
    return true;
  };
  return cudaSuccess;
}

}  // namespace nmt::sim

using namespace nmt::sim;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaSuccess: return "no error";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorInvalidConfiguration: return "invalid configuration argument";
    case cudaErrorInsufficientDriver: return "the driver is older than the runtime";
    case cudaErrorInvalidDevice: return "invalid device ordinal";
    case cudaErrorInvalidResourceHandle: return "invalid resource handle";
    case cudaErrorStreamCaptureUnsupported: return "operation not permitted when stream is capturing";
    case cudaErrorStreamCaptureInvalidated: return "operation failed due to a previous error during capture";
    case cudaErrorNotReady: return "device not ready";
    default: return "unknown error";
  }
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = settings().driver;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  loads_kernels_lazily();  // which is settled as CUDA starts
  *count = settings().devices;
  return *count == 0 ? cudaErrorNoDevice : static_cast<cudaError_t>(settings().status);
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= settings().devices) return cudaErrorInvalidDevice;
  device_in_use = device;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  if (device < 0 || device >= settings().devices) return cudaErrorInvalidDevice;
  *properties = {};
  std::strcpy(properties->name, "simulated GPU");
  properties->uuid.bytes[0] = static_cast<char>(device);
  properties->major = settings().capability / 10;
  properties->minor = settings().capability % 10;
  properties->multiProcessorCount = settings().multiprocessors;
  properties->sharedMemPerBlock = default_shared_limit;
  properties->sharedMemPerBlockOptin = settings().shared_limit();
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  if (attribute != cudaDevAttrMemoryClockRate && attribute != cudaDevAttrGlobalMemoryBusWidth) {
    fault("this device attribute is not simulated");
  }
  *value = attribute == cudaDevAttrMemoryClockRate ? 2'500'000 : 4800;  // 3 TB/s
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
  if (settings().code_capability > settings().capability) return cudaErrorNoKernelImageForDevice;
  *attributes = {};
  attributes->ptxVersion = settings().code_capability;
  attributes->binaryVersion = settings().capability;
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  const auto held = lock();
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) fault("this kernel attribute is not simulated");
  if (value < 0 || value > settings().shared_limit()) return cudaErrorInvalidValue;
  shared_limit_of(kernel) = value;
  return cudaSuccess;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
