// The flags that choose a device, and the cures that name them. Nothing here links a back end.
#pragma once

#include "cli/command_line.h"
#include "device/open_device.h"

namespace nmt::inline cli {

// They name --device and --precision. A tool with a flag for the size of a batch replaces that of gpu_memory_full.
void offer_device_cures();

// Declares --device, --precision and --threads, and sets `request` to the defaults for running a trained model.
void declare_device_flags(Command& command, device::DeviceRequest& request);

}  // namespace nmt::inline cli
