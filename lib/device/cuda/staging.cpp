#include "device/cuda/staging.h"

#include <algorithm>
#include <cstring>

namespace nmt::device::cuda {
namespace {

// A batch is under 40 bytes a token, so the ring holds two updates of 400,000 tokens.
constexpr int64_t ring_bytes = 32 << 20, piece_bytes = 4 << 20;
constexpr size_t most_pieces = 4096;

}  // namespace

Staging::Staging(Queue& queue) : queue_(queue) {
  void* ring = nullptr;
  check(cudaHostAlloc(&ring, ring_bytes, cudaHostAllocDefault), "pin host memory");
  ring_.reset(ring);
}

void Staging::upload(const Tensor& to, const void* from) {
  const Work work{"upload", {}, {to}};
  queue_.begin(work);
  for (int64_t done = 0; done < to.bytes(); done += piece_bytes) {
    const int64_t bytes = std::min(piece_bytes, to.bytes() - done);
    std::byte* pinned = begin_piece(bytes, nullptr);
    std::memcpy(pinned, static_cast<const std::byte*>(from) + done, bytes);
    copy_piece(static_cast<std::byte*>(to.data) + done, pinned, cudaMemcpyHostToDevice);
  }
  queue_.end(work);
}

Ticket Staging::download(void* to, const Tensor& from) {
  const Work work{"download", {from}};
  queue_.begin(work);
  for (int64_t done = 0; done < from.bytes(); done += piece_bytes) {
    std::byte* pinned = begin_piece(std::min(piece_bytes, from.bytes() - done), static_cast<std::byte*>(to) + done);
    copy_piece(pinned, static_cast<const std::byte*>(from.data) + done, cudaMemcpyDeviceToHost);
  }
  queue_.end(work);
  return retired_ + pieces_.size();
}

void Staging::finish(Ticket ticket) {
  while (retired_ < ticket) retire_oldest();
}

std::byte* Staging::begin_piece(int64_t bytes, void* destination) {
  const bool fits = handed_out_ % ring_bytes + bytes <= ring_bytes;
  const int64_t start = fits ? handed_out_ : round_up(handed_out_, ring_bytes);
  handed_out_ = start + round_up(bytes, 256);
  while (!pieces_.empty() && (handed_out_ - pieces_.front().start > ring_bytes || pieces_.size() >= most_pieces)) {
    retire_oldest();
  }
  if (spare_events_.empty()) spare_events_.push_back(make_event());
  pieces_.push_back({start, bytes, destination, std::move(spare_events_.back())});
  spare_events_.pop_back();
  return static_cast<std::byte*>(ring_.get()) + start % ring_bytes;
}

void Staging::copy_piece(void* to, const void* from, cudaMemcpyKind way) {
  check(cudaMemcpyAsync(to, from, pieces_.back().bytes, way, queue_.stream()), "copy between host and device");
  record(pieces_.back().done, queue_.stream());
}

void Staging::retire_oldest() {
  Piece& piece = pieces_.front();
  queue_.gpu().wait(piece.done);
  if (piece.destination != nullptr) {
    std::memcpy(piece.destination, static_cast<std::byte*>(ring_.get()) + piece.start % ring_bytes, piece.bytes);
  }
  spare_events_.push_back(std::move(piece.done));
  pieces_.pop_front();
  ++retired_;
}

}  // namespace nmt::device::cuda
