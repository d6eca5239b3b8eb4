// Puts a checkpoint's weights on a device, for translating.
#pragma once

#include "base/worker_team.h"
#include "checkpoint/checkpoint.h"
#include "model/weights.h"

namespace nmt::search {

// All that a forward pass multiplies as integers is packed, so passes only read the result. Any number of them may do
// so at once, on `device`, its lanes, or other CPU devices of its precision.
model::Weights load_weights(device::Device& device, WorkerTeam& team, const checkpoint::Checkpoint& checkpoint,
                            DType type);

}  // namespace nmt::search
