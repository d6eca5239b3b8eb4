// Puts a checkpoint's weights on a device, for translating.
#pragma once

#include "base/worker_team.h"
#include "checkpoint/checkpoint.h"
#include "device/device.h"

namespace nmt::search {

// Returns the flat buffer. A CPU that multiplies integers gets the linear layers' weights only in their packed form,
// under `stamp`, so their part of the buffer takes no memory, and every pass must have that stamp.
device::DeviceBuffer load_weights(device::Device& device, WorkerTeam& team, const checkpoint::Checkpoint& checkpoint,
                                  DType type, uint64_t stamp);

}  // namespace nmt::search
