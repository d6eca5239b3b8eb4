// The Link of a GPU: a second stream, on which NCCL moves data between ranks.
#pragma once

#include "device/cuda/queue.h"
#include "device/link.h"

namespace nmt::device::cuda {

// `compute` is the device's own queue. While the link lives, it sets the two hooks of `gpu`.
std::unique_ptr<Link> make_nccl_link(Gpu& gpu, Queue& compute, Peers& peers);

}  // namespace nmt::device::cuda
