// An fp32 buffer of the ranks that a checkpoint holds, as a tensor for each parameter under `prefix`.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "device/tensor.h"
#include "train/update/ownership.h"

namespace nmt::train {

struct StoredBuffer {
  std::string prefix;
  Tensor values;                          // this rank's part
  std::vector<Chunk> chunks;              // who has each part, and at which `share_offset` of their `values`
  bool may_lack = false;                  // then a checkpoint without it gives the substitute, or else zeros
  std::optional<std::string> substitute;  // a prefix

  bool is_held_by(int rank) const { return std::ranges::find(chunks, rank, &Chunk::owner) != chunks.end(); }
  bool starts_as_weights() const { return prefix.empty() || substitute == ""; }
};

}  // namespace nmt::train
