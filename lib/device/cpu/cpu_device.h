// The CPU back end: oneDNN multiplies, and Highway kernels do the rest. Each op is done when run() returns.
#pragma once

#include <memory>

#include "device/device.h"

namespace nmt::device {

// `precision` is as in DeviceRequest.
std::unique_ptr<Device> make_cpu_device(int threads, std::optional<Precision> precision = Precision::fp32);

}  // namespace nmt::device
