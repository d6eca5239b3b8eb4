// A model's description as the named values that a checkpoint stores. See nmt-checkpoint(5).
#pragma once

#include "base/fields.h"
#include "model/config.h"

namespace nmt::checkpoint {

Fields config_fields(const model::ModelConfig& config);
// Throws Error.
model::ModelConfig parse_config(const Fields& fields);

}  // namespace nmt::checkpoint
