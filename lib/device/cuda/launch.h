// One launch as a value, so that it can be held back, compared with an earlier one, and started on any stream.
#pragma once

#include <array>
#include <cstring>
#include <vector>

#include "base/rounding.h"
#include "device/cuda/runtime.h"

namespace nmt::device::cuda {

// A kernel of our own, or else a call of a library.
struct Launch {
  static constexpr int most_arguments = 8;
  using Arguments = std::array<void*, most_arguments>;

  std::function<void(const Launch& self, cudaStream_t stream)> start;
  const void* kernel = nullptr;
  dim3 blocks, threads;
  unsigned shared_bytes = 0;
  // A kernel's arguments. For a library's call, everything that decides what it does.
  std::vector<char> bytes;
  std::array<uint16_t, most_arguments> offsets{};
  int count = 0;

  template <class Value>
  void add(const Value& value) {
    static_assert(std::is_trivially_copyable_v<Value> && alignof(Value) <= 16);
    const auto offset = static_cast<uint16_t>(round_up(std::ssize(bytes), 16));
    bytes.resize(offset + sizeof(Value));  // NOLINT(bugprone-sizeof-expression): a pointer is an argument too.
    std::memcpy(&bytes[offset], &value, bytes.size() - offset);
    offsets.at(count++) = offset;
  }

  // As CUDA takes them. It only reads them.
  Arguments arguments() const {
    Arguments pointers{};
    for (int i = 0; i < count; ++i) pointers[i] = const_cast<char*>(&bytes[offsets[i]]);
    return pointers;
  }
};

}  // namespace nmt::device::cuda
