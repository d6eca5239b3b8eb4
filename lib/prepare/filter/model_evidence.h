// What a translation model makes of pairs.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "device/open_device.h"
#include "prepare/filter/section.h"

namespace nmt::translate {
class Engine;
}

namespace nmt::prepare::filter {

class ModelEvidence {
 public:
  // `path` is a checkpoint or a run folder.
  ModelEvidence(const std::string& path, const device::DeviceRequest& request);
  ~ModelEvidence();

  // Adds to the score of each pair that has broken no rule. Returns how many were too long for the model.
  size_t add_to(std::span<Pair> pairs);

 private:
  std::unique_ptr<translate::Engine> engine_;
};

}  // namespace nmt::prepare::filter
