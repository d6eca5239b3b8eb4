// What a checkpoint is made of, for people and as JSON.
#pragma once

#include "checkpoint/checkpoint.h"

namespace nmt::checkpoint {

// Without statistics, only the header is read.
std::string inspect_as_text(const Checkpoint& checkpoint, bool statistics);
std::string inspect_as_json(const Checkpoint& checkpoint, bool statistics);

}  // namespace nmt::checkpoint
