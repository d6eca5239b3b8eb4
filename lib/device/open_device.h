// Chooses and opens the device that --device names.
#pragma once

#include <memory>
#include <string>

#include "device/device.h"

namespace nmt {

struct DeviceRequest {
  std::string kind = "auto";  // auto, cpu or cuda
  int threads = 1;
  int local_rank = 0;  // among the ranks of this host
  int local_ranks = 1;
};

std::unique_ptr<Device> open_device(const DeviceRequest& request);

}  // namespace nmt
