#include "device/cpu/context.h"

#include <cstring>

namespace nmt::device::cpu {

void Scratch::grow(int64_t count) {
  memory_ = allocate_pages(2 * count * size_of(DType::f32));
  capacity_ = 2 * count;
}

void copy_bytes(Context& context, void* to, const void* from, int64_t bytes) {
  if (bytes == 0) return;
  context.for_flat(bytes, [&](const Share& share) {
    std::memcpy(static_cast<char*>(to) + share.begin, static_cast<const char*>(from) + share.begin, share.size());
  });
}

}  // namespace nmt::device::cpu
