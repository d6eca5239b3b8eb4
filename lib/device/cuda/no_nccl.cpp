// Takes the place of nccl_link.cpp where NCCL's header is not installed.
#include "base/error.h"
#include "device/cuda/nccl_link.h"

namespace nmt::device::cuda {

std::unique_ptr<Link> make_nccl_link(Gpu& /*gpu*/, Queue& /*compute*/, Peers& /*peers*/) {
  fail("libnmt-cuda.so was built without NCCL, which several GPUs need; install libnccl-dev, and run make again");
}

}  // namespace nmt::device::cuda
