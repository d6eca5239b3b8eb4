// The README of an exported folder. The peer tests run each of its code blocks.
#pragma once

#include "convert/layouts.h"

namespace nmt::convert {

struct Usage {
  model::ModelConfig config;
  Layout layout;
  bool segmented;
  std::string prefix, target_tag;  // what the programs must add themselves; either may be empty
};

std::string usage_note(const Usage& usage);

}  // namespace nmt::convert
