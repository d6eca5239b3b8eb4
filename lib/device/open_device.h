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
  std::string root = "/";          // of the file system whose device nodes tell whether there is a GPU
  std::string precision = "fp32";  // as the flag spells it; only auto and int16 can give integer products
};

// "auto" takes a GPU if the host has one. A GPU that cannot be used is an Error, never a reason to take the CPU.
std::unique_ptr<Device> open_device(const DeviceRequest& request);

}  // namespace nmt
