// Models over one vocabulary, with their weights on one device.
#pragma once

#include <mutex>

#include "model/model.h"

namespace nmt::search {

// The ids that a search may choose.
struct Alphabet {
  int32_t first = 0;  // the lowest, beside the end of sentence
  // By id. A hypothesis ends only after it has an id that is not blank, or else at the limit of length.
  std::vector<bool> is_blank;
};

struct Ensemble {
  struct Network {
    std::function<std::unique_ptr<model::Model>()> make;  // a model keeps notes of its batch, so each batch has its own
    const model::Weights* weights;
  };

  device::Device* device = nullptr;
  std::vector<Network> networks;
  Alphabet alphabet;
  mutable std::mutex device_turn;  // held by whoever uses `device` itself
};

}  // namespace nmt::search
