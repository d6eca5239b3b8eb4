// The flags that choose a device. Nothing here links a back end.
#pragma once

#include "cli/command_line.h"
#include "device/open_device.h"

namespace nmt::inline cli {

// Declares --device, --precision and --threads, and sets `request` to the defaults for running a trained model.
void declare_device_flags(Command& command, device::DeviceRequest& request);

}  // namespace nmt::inline cli
