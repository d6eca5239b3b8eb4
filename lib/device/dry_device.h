// A device with no memory that does no work, for measuring what a computation would need.
#pragma once

#include <limits>

#include "device/device.h"

namespace nmt::device {

class DryDevice : public Device {
 public:
  explicit DryDevice(DeviceTraits traits) : traits_(std::move(traits)) {}

  const DeviceTraits& traits() const override { return traits_; }
  int64_t free_bytes() const override { return std::numeric_limits<int64_t>::max(); }
  // Any address but null will do, as nothing follows it.
  Memory allocate(int64_t /*bytes*/) override {
    return {this, [](void*) {}};
  }
  void run(const Op& /*op*/) override {}
  void upload(const Tensor& /*to*/, const void* /*from*/) override {}
  Ticket download(void* /*to*/, const Tensor& /*from*/) override { return 0; }
  void finish(Ticket /*ticket*/) override {}
  std::unique_ptr<Link> connect(Peers& /*peers*/) override { return nullptr; }

 private:
  DeviceTraits traits_;
};

}  // namespace nmt::device
