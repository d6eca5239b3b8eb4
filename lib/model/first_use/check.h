// Checks a GPU against the CPU, before it is first trusted with a kind of model.
#pragma once

#include "model/first_use/trial.h"

namespace nmt::model {

// Turns off those of the device's optional paths that give wrong results, with a warning. Throws Error if that is no
// cure. A check that has passed is remembered for this card, driver and build. It does nothing on a CPU.
void check_first_use(Device& device, std::span<const ModelConfig> models, DType type, Use use);

}  // namespace nmt::model
