#include "device/cuda/identity.h"

#include <cublasLt.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <fstream>
#include <sstream>

#include "device/cuda/runtime.h"

namespace nmt::device::cuda {
namespace {

// Empty if it cannot be read.
std::string content_of(const char* path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

// CUDA tells only which of its versions the driver supports. Linux has the driver's own, except under WSL.
std::string driver_version() {
  int supported = 0;
  check(cudaDriverGetVersion(&supported), "read the driver's version");
  const std::string own = content_of("/sys/module/nvidia/version");
  return fmt::format("{}{}for CUDA {}.{}", own.substr(0, own.find('\n')), own.empty() ? "" : " ", supported / 1000,
                     supported % 1000 / 10);
}

uint32_t checksum(std::string_view bytes) { return static_cast<uint32_t>(std::hash<std::string_view>()(bytes)); }

uint32_t plugin_checksum() {
  Dl_info plugin{};
  return dladdr(reinterpret_cast<void*>(&plugin_checksum), &plugin) != 0 ? checksum(content_of(plugin.dli_fname)) : 0;
}

}  // namespace

std::string identity_of(const cudaDeviceProp& card) {
  return fmt::format("{} (sm_{}{}, card {:08x}), driver {}, cuBLASLt {}, build {:08x}", card.name, card.major,
                     card.minor, checksum({card.uuid.bytes, sizeof card.uuid.bytes}), driver_version(),
                     cublasLtGetVersion(), plugin_checksum());
}

}  // namespace nmt::device::cuda
