#include "device/open_device.h"

#include "base/error.h"
#include "device/cpu/cpu_device.h"

namespace nmt {

std::unique_ptr<Device> open_device(const DeviceRequest& request) {
  if (request.kind == "cuda") fail("this build has no CUDA back end; use --device cpu");
  return make_cpu_device(request.threads);
}

}  // namespace nmt
