// What a translation model makes of pairs.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "device/open_device.h"
#include "prepare/filter/section.h"

namespace nmt::prepare::filter {

class ModelEvidence {
 public:
  // `path` is a checkpoint or a run folder.
  ModelEvidence(const std::string& path, const device::DeviceRequest& request);
  ~ModelEvidence();

  // Adds to the score of each pair that has broken no rule. Returns how many were too long for the model.
  size_t add_to(std::span<Pair> pairs);

 private:
  struct Loaded;
  std::unique_ptr<Loaded> loaded_;
};

}  // namespace nmt::prepare::filter
