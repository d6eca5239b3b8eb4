// Copies between host and device through a ring of pinned memory, so that the host waits only when the ring is full.
#pragma once

#include <deque>

#include "device/cuda/queue.h"
#include "device/link.h"

namespace nmt::device::cuda {

class Staging {
 public:
  explicit Staging(Queue& queue);

  // As in Device.
  void upload(const Tensor& to, const void* from);
  Ticket download(void* to, const Tensor& from);
  void finish(Ticket ticket);

 private:
  // A copy under way. `start` counts all bytes that the ring has ever handed out.
  struct Piece {
    int64_t start, bytes;
    void* destination;  // on the host; null for an upload
    Event done;
  };

  std::byte* begin_piece(int64_t bytes, void* destination);
  void copy_piece(void* to, const void* from, cudaMemcpyKind way);
  void retire_oldest();

  Queue& queue_;
  Handle<void*, cudaFreeHost> ring_;
  int64_t handed_out_ = 0;
  std::deque<Piece> pieces_;
  Ticket retired_ = 0;  // pieces so far
  std::vector<Event> spare_events_;
};

}  // namespace nmt::device::cuda
