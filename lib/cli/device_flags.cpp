#include "cli/device_flags.h"

namespace nmt::inline cli {

void declare_device_flags(Command& command, device::DeviceRequest& request) {
  request = {.precision = std::nullopt, .prefers_int8 = true};
  command.choice("--device", request.kind, "Auto takes a GPU if there is one");
  command.choice("--precision", request.precision,
                 "Of weights and activations; int16 and int8 keep fp32, and multiply as integers");
  command.threads(request.threads);
}

}  // namespace nmt::inline cli
