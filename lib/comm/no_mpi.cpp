// The transport of a build with MPI=0.
#include "base/error.h"
#include "comm/transport.h"

namespace nmt::comm {

std::unique_ptr<Transport> open_transport() {
  if (started_by_launcher()) fail("this build has no MPI; run it without a launcher, or build again without MPI=0");
  return nullptr;
}

}  // namespace nmt::comm
