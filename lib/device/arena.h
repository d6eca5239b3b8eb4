// Hands out tensors from blocks of device memory, stack-wise, so that a step allocates nothing.
#pragma once

#include <functional>
#include <vector>

#include "device/device.h"

namespace nmt::device {

class Arena {
 public:
  // One block, which must be enough.
  Arena(Device& device, int64_t bytes) { add_block(device, bytes); }
  // It gets a further block whenever it runs out.
  explicit Arena(Device& device) : grows_on_(&device) {}

  // The bytes that `work` takes from an arena. The device that it is given has these traits, and does nothing.
  static int64_t measure(const DeviceTraits& traits, const std::function<void(Device&, Arena&)>& work);

  int64_t capacity() const { return blocks_.empty() ? 0 : blocks_.back().end; }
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
  // The bytes of all blocks are numbered as if they lay end to end.
  struct Block {
    Memory memory;
    int64_t begin, end;
  };

  void add_block(Device& device, int64_t bytes) {
    blocks_.push_back({device.allocate(bytes), capacity(), capacity() + bytes});
  }

  Device* grows_on_ = nullptr;
  std::vector<Block> blocks_;
  int64_t used_ = 0;
  int64_t peak_ = 0;
};

}  // namespace nmt::device
