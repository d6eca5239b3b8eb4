#include "device/open_device.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cctype>
#include <cstdlib>
#include <filesystem>

#include "base/diagnostics.h"
#include "device/codes.h"
#include "device/cpu/cpu_device.h"
#include "device/plugin.h"
#include "device/processor.h"

namespace nmt::device {
namespace {

namespace fs = std::filesystem;

// Asks the file system, as loading the CUDA libraries to ask them takes a second.
bool gpu_is_present(const fs::path& root) {
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    if (*visible == '\0' || *visible == '-') return false;
  }
  std::error_code ignored;
  for (const fs::directory_entry& node : fs::directory_iterator(root / "dev", ignored)) {
    const std::string name = node.path().filename();
    if (!name.starts_with("nvidia") || std::isdigit(name[6]) == 0) continue;
    // EPERM is a scheduler's control group keeping this job from another job's GPU.
    if (access(node.path().c_str(), R_OK) == 0 || errno != EPERM) return true;
  }
  return fs::exists(root / "usr/lib/wsl/lib/libcuda.so.1", ignored);
}

// Beside the program in a build tree, and under lib/ when installed.
std::string find_plugin() {
  std::error_code ignored;
  const fs::path folder = fs::read_symlink("/proc/self/exe", ignored).parent_path();
  for (const fs::path& place : {folder, folder.parent_path() / "lib/nmt-tools"}) {
    if (fs::exists(place / "libnmt-cuda.so", ignored)) return place / "libnmt-cuda.so";
  }
  return "";
}

// The library stays loaded, as the device and its exceptions are made of its code.
std::unique_ptr<Device> open_with_plugin(const std::string& path, const DeviceRequest& request) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    fail(gpu_unusable, "cannot load the CUDA back end: {}; check NMT_CUDA_PLUGIN and LD_LIBRARY_PATH", dlerror());
  }
  const auto interface = reinterpret_cast<decltype(&nmt_cuda_interface)>(dlsym(library, "nmt_cuda_interface"));
  const auto open = reinterpret_cast<decltype(&nmt_cuda_open)>(dlsym(library, "nmt_cuda_open"));
  if (interface == nullptr || open == nullptr) fail("{} is not a CUDA back end; check NMT_CUDA_PLUGIN", path);
  if (std::string_view(interface()) != NMT_DEVICE_INTERFACE) {
    fail("{} is from build {}, but this tool is from {}; build and install both together", path, interface(),
         NMT_DEVICE_INTERFACE);
  }
  return std::unique_ptr<Device>(open(request, [](Code code, std::string_view text) { warn(code, "{}", text); }));
}

// Null if there is no GPU or no plug-in, and the GPU was not demanded.
std::unique_ptr<Device> open_gpu(const DeviceRequest& request) {
  const char* chosen = std::getenv("NMT_CUDA_PLUGIN");
  if (chosen != nullptr && *chosen != '\0') return open_with_plugin(chosen, request);
  if (!gpu_is_present(request.root)) {
    if (!request.kind) return nullptr;
    fail(gpu_unusable, "this host shows no NVIDIA GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
  }
  const std::string path = find_plugin();
  if (path.empty()) {
    constexpr const char* problem = "this host has a GPU, but libnmt-cuda.so was not built";
    constexpr const char* cure = "run make with nvcc on PATH";
    if (request.kind) fail(gpu_unusable, "{}; {}", problem, cure);
    if (request.local_rank == 0) warn(gpu_unusable, "{}, so this runs on the CPU; {}", problem, cure);
    return nullptr;
  }
  DeviceRequest demand = request;
  demand.kind = DeviceKind::cuda;
  return open_with_plugin(path, demand);
}

}  // namespace

std::unique_ptr<Device> open_device(const DeviceRequest& request) {
  std::unique_ptr<Device> gpu = request.kind == DeviceKind::cpu ? nullptr : open_gpu(request);
  if (gpu && request.precision == Precision::int16)
    fail_usage(precision_unavailable, "int16 is for the CPU, and this is a GPU");
  if (gpu && request.precision == Precision::int8 && request.local_rank == 0)
    note("int8 is for the CPU, so this GPU computes in {}", name_of(gpu->traits().precision));
  if (gpu) return gpu;
  const bool takes_int8 = !request.precision && request.prefers_int8 && this_processor().avx2;
  return make_cpu_device(request.threads, takes_int8 ? Precision::int8 : request.precision);
}

}  // namespace nmt::device
