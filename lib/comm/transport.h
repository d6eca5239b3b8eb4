// Messages between the processes of a job: the whole of what this project asks of MPI.
#pragma once

#include <array>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <optional>

#include "device/link.h"

namespace nmt::comm {

// Each channel serves one thread, and has an order of its own.
enum class Channel : uint8_t { control, updates, checkpoints, changes };
constexpr size_t channel_count = 4;

// A rank's sign of life.
struct Beat {
  int32_t rank;
  float idle_seconds;         // since the sender last made progress
  std::array<char, 56> step;  // what the sender is doing
};

class Transport {
 public:
  virtual ~Transport() = default;
  virtual int rank() const = 0;
  virtual int size() const = 0;

  // As device::Peers has them. Waiting leaves the core to others, less so while `urgent`.
  virtual void start(Channel channel, device::Label label, std::span<const device::Transfer> transfers) = 0;
  virtual void await(Channel channel, device::Label label, const std::atomic<bool>& urgent) = 0;
  virtual void advance(Channel channel, const std::atomic<bool>& enough) = 0;

  // Neither waits. A beat is dropped if the last one to that peer is still on its way.
  virtual void send_beat(int peer, const Beat& beat) = 0;
  virtual std::optional<Beat> receive_beat() = 0;

  // Every rank calls this at an orderly end. A process that exits without it makes the launcher end the job.
  virtual void close() = 0;
};

inline bool started_by_launcher() {
  return std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr || std::getenv("PMIX_RANK") != nullptr ||
         std::getenv("PMI_SIZE") != nullptr;
}

// Null for a process on its own, which never starts MPI.
std::unique_ptr<Transport> open_transport();

}  // namespace nmt::comm
