// The errors and warnings of devices that a tool's flags can cure.
#pragma once

#include "base/error.h"

namespace nmt::device {

constexpr Code gpu_unusable{"gpu-unusable"};
constexpr Code gpu_memory_full{"gpu-memory-full"};
constexpr Code precision_unavailable{"precision-unavailable"};  // on this device
constexpr Code slow_gemm{"slow-gemm"};                          // in this precision

}  // namespace nmt::device
