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
  constexpr int64_t least_block = 1 << 20;
  const int64_t bytes = round_up(rows * cols * size_of(type), 256);
  const auto has_room = [&](const Block& block) { return std::max(used_, block.begin) + bytes <= block.end; };
  if (std::ranges::none_of(blocks_, has_room)) {
    if (grows_on_ == nullptr) fail("internal error: a pass needs more than the {} bytes planned for it", capacity());
    const int64_t size = std::max({bytes + bytes / 2, capacity(), least_block});
    std::erase_if(blocks_, [&](const Block& block) { return block.begin >= used_; });
    add_block(*grows_on_, size);
  }
  const Block& block = *std::ranges::find_if(blocks_, has_room);
  const int64_t start = std::max(used_, block.begin);
  used_ = start + bytes;
  peak_ = std::max(peak_, used_);
  return Tensor::dense(static_cast<std::byte*>(block.memory.get()) + (start - block.begin), type, rows, cols);
}

}  // namespace nmt::device
