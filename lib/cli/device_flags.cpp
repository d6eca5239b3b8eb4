#include "cli/device_flags.h"

namespace nmt::inline cli {

void offer_device_cures() {
  offer_cure(device::gpu_unusable, "or use --device cpu");
  offer_cure(device::gpu_memory_full, "or use --device cpu");
  offer_cure(device::precision_unavailable, "use --precision auto");
  offer_cure(device::slow_gemm, "or try another --precision");
}

void declare_device_flags(Command& command, device::DeviceRequest& request) {
  request = {.precision = std::nullopt, .prefers_int8 = true};
  command.choice("--device", request.kind, "Auto takes a GPU if there is one");
  command.choice("--precision", request.precision,
                 "Of weights and activations; int16 and int8 keep fp32, and multiply as integers");
  command.threads(request.threads);
}

}  // namespace nmt::inline cli
