// The README of an exported folder. The peer tests run each of its code blocks.
#pragma once

#include "model/config.h"

namespace nmt {

std::string usage_note(const ModelConfig& config, bool segmented);

}  // namespace nmt
