#include "device/arena.h"

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "device/dry_device.h"

namespace nmt::device {

int64_t Arena::measure(const DeviceTraits& traits, const std::function<void(Device&, Arena&)>& work) {
  DryDevice device(traits);
  Arena arena(device, std::numeric_limits<int64_t>::max());
  work(device, arena);
  return arena.peak_;
}

Tensor Arena::take(DType type, int64_t rows, int64_t cols) {
  const Tensor taken = Tensor::dense(static_cast<std::byte*>(memory_.get()) + used_, type, rows, cols);
  used_ += round_up(taken.bytes(), 256);
  peak_ = std::max(peak_, used_);
  if (used_ > capacity_) fail("internal error: a pass needs more than the {} bytes planned for it", capacity_);
  return taken;
}

}  // namespace nmt::device
