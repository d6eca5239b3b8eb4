// How a device exchanges data with the devices of other ranks, while it goes on computing.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "device/ops.h"

namespace nmt::device {

// A point in a queue of work. 0 is the point before any work.
using Ticket = uint64_t;

// Two ranks list the transfers between them, in each direction, in the same order and with the same sizes.
// `peer` is never the rank itself, and `bytes` never 0.
struct Transfer {
  enum class Way : uint8_t { send, receive };
  Way way;
  int peer;
  void* data;
  int64_t bytes;
};

// The caller's name for the transfers of one start(), which it may use again once they have been awaited.
using Label = int32_t;

// The other ranks, as the host reaches them. One thread at a time may move data.
class Peers {
 public:
  virtual ~Peers() = default;
  virtual int rank() const = 0;
  virtual int size() const = 0;
  // Starts these transfers of host memory. They may advance only during the next two calls.
  virtual void start(Label label, std::span<const Transfer> transfers) = 0;
  // Returns when those with this label are done.
  virtual void await(Label label) = 0;
  // Returns when all are done, or soon after `enough` is set.
  virtual void advance(const std::atomic<bool>& enough) = 0;

  void exchange(std::span<const Transfer> transfers) {
    start(0, transfers);
    await(0);
  }
  // The same for one transfer, which may be empty.
  void transfer(Transfer::Way way, int peer, const void* data, int64_t bytes) {
    const Transfer one{way, peer, const_cast<void*>(data), bytes};
    if (bytes > 0) exchange({&one, 1});
  }
  // Says whether computation is waiting for await(), which may then use the idle core to poll harder.
  virtual void set_urgent(bool urgent) = 0;
};

// A second queue beside the device's own. Its work runs in order, and every call returns at once.
class Link {
 public:
  virtual ~Link() = default;
  // Later work on this queue waits for all that the device has been given so far.
  virtual void follow_device() = 0;
  // A Copy, SumRows, Quantize or Dequantize. Work may wait for the next mark() before it starts.
  virtual void run(const Op& op) = 0;
  // Transfers of device memory, which all proceed together. All ranks make these two calls in the same order.
  virtual void start(Label label, std::span<const Transfer> transfers) = 0;
  // Later work on this queue waits for those transfers. Until then, it must leave their memory alone.
  virtual void await(Label label) = 0;
  // How many starts can be under way at once.
  virtual int depth() const = 0;
  virtual Ticket mark() = 0;
  // Later work on the device waits for this queue to reach the mark.
  virtual void hold_device_until(Ticket ticket) = 0;
  // The time that the device has been held so far. It may leave out holds that are still queued.
  virtual double held_seconds() = 0;
};

}  // namespace nmt::device
