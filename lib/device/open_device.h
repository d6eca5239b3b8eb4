// Chooses and opens a device.
#pragma once

#include <memory>
#include <string>

#include "device/device.h"

namespace nmt::device {

struct DeviceRequest {
  std::optional<DeviceKind> kind;  // empty: a GPU if the host has one
  int threads = 1;
  int local_rank = 0;  // among the ranks of this host
  int local_ranks = 1;
  std::string root = "/";  // of the file system whose device nodes tell whether there is a GPU
  std::optional<Precision> precision = Precision::fp32;  // empty: the fastest of at least 16 bits
  bool prefers_int8 = false;                             // with no `precision`: int8, on a processor with AVX2
  bool overflows_fp16 = false;                           // if so, a GPU that lacks bf16 has fp32 as its own type
};

// A GPU that cannot be used is an Error. Only a build without the CUDA plug-in takes the CPU instead, with a warning.
std::unique_ptr<Device> open_device(const DeviceRequest& request);

}  // namespace nmt::device
