// What the tools and libnmt-cuda.so know of each other: two functions with C names.
#pragma once

#include <string_view>

#include "device/open_device.h"

// Kernels include this header, and nvcc cannot compile the formatting in base/error.h.
namespace nmt::inline base {
struct Code;
}

namespace nmt::device {

using WarningSink = void (*)(Code code, std::string_view text);

extern "C" {
// The release and a checksum of the device headers. C++ objects may cross only between builds that agree on it.
[[gnu::visibility("default")]] const char* nmt_cuda_interface();
// The caller owns the device. Gives null if there is no GPU and `request.kind` is empty; otherwise throws Error.
[[gnu::visibility("default")]] Device* nmt_cuda_open(const DeviceRequest& request, WarningSink warn);
}

}  // namespace nmt::device
