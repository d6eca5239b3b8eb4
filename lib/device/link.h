// How a device exchanges data with the devices of other ranks, while it goes on computing.
#pragma once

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

// The other ranks, as the host reaches them.
class Peers {
 public:
  virtual ~Peers() = default;
  virtual int rank() const = 0;
  virtual int size() const = 0;
  // Makes these transfers of host memory, and returns when all are done. One thread at a time may call it.
  virtual void exchange(std::span<const Transfer> transfers) = 0;
  // The same for one transfer, which may be empty.
  void transfer(Transfer::Way way, int peer, const void* data, int64_t bytes) {
    const Transfer one{way, peer, const_cast<void*>(data), bytes};
    if (bytes > 0) exchange({&one, 1});
  }
  // Says whether computation is waiting for exchange(), which may then use the idle core to poll harder.
  virtual void set_urgent(bool urgent) = 0;
};

// A second queue beside the device's own. Its work runs in order, and every call returns at once.
class Link {
 public:
  virtual ~Link() = default;
  // Later work on this queue waits for all that the device has been given so far.
  virtual void follow_device() = 0;
  // A Copy or a SumRows. Work may wait for the next mark() before it starts.
  virtual void run(const Op& op) = 0;
  // Transfers of device memory, which all proceed together. All ranks make the same number of these calls.
  virtual void exchange(std::span<const Transfer> transfers) = 0;
  virtual Ticket mark() = 0;
  // Later work on the device waits for this queue to reach the mark.
  virtual void hold_device_until(Ticket ticket) = 0;
  // The time that the device has been held so far. It may leave out holds that are still queued.
  virtual double held_seconds() = 0;
};

}  // namespace nmt::device
