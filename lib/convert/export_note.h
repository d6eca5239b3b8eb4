// The README of an exported folder. The peer tests run each of its code blocks.
#pragma once

#include "model/config.h"

namespace nmt::convert {

std::string usage_note(const model::ModelConfig& config, bool segmented);

}  // namespace nmt::convert
