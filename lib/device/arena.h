// Hands out tensors from one block of device memory, stack-wise, so that a step allocates nothing.
#pragma once

#include <functional>

#include "device/device.h"

namespace nmt::device {

class Arena {
 public:
  Arena(Device& device, int64_t bytes) : memory_(device.allocate(bytes)), capacity_(bytes) {}

  // The bytes that `work` takes from an arena. The device that it is given has these traits, and does nothing.
  static int64_t measure(const DeviceTraits& traits, const std::function<void(Device&, Arena&)>& work);

  int64_t capacity() const { return capacity_; }
  Tensor take(DType type, int64_t rows, int64_t cols);

  // Gives back, at its end, all that was taken during its life.
  class Scope {
   public:
    explicit Scope(Arena& arena) : arena_(arena), used_(arena.used_) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { arena_.used_ = used_; }

   private:
    Arena& arena_;
    int64_t used_;
  };

 private:
  Memory memory_;
  int64_t capacity_;
  int64_t used_ = 0;
  int64_t peak_ = 0;
};

}  // namespace nmt::device
