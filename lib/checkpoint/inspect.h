// What a checkpoint is made of, for people and as JSON.
#pragma once

#include "checkpoint/checkpoint.h"

namespace nmt::checkpoint {

// "8000 x 128"
std::string shape_text(const std::vector<int64_t>& shape);

struct Total {
  std::string name;
  uint64_t tensors = 0, parameters = 0, bytes = 0;  // only weights count as parameters
};

// Of each group, in the order of the file. A tensor whose group has no name is left out.
std::vector<Total> totals_by(std::span<const TensorInfo> tensors, std::string (*group_of)(const TensorInfo&));

// Without statistics, only the header is read.
std::string inspect_as_text(const Checkpoint& checkpoint, bool statistics);
std::string inspect_as_json(const Checkpoint& checkpoint, bool statistics);

}  // namespace nmt::checkpoint
