// How much a batch holds, and how much it may.
#pragma once

#include "search/job.h"

namespace nmt::search {

struct Load {
  int64_t tokens = 0;  // of the sources
  int64_t rows = 0;    // of a step
  int64_t bytes = 0;   // of device memory, at worst

  Load& operator+=(const Load& other) {
    tokens += other.tokens, rows += other.rows, bytes += other.bytes;
    return *this;
  }
};

class BatchSizer {
 public:
  // A batch may take `most_bytes`.
  BatchSizer(const device::DeviceTraits& traits, std::span<const model::ModelConfig> members, int64_t most_bytes);

  Load load_of(const Job& job) const;
  Load limits(const SearchOptions& options) const;

 private:
  device::DeviceTraits traits_;
  int64_t members_, most_bytes_;
  int64_t pass_bytes_ = 0, cache_bytes_ = 0, logit_bytes_ = 0;  // for each token
};

// On a CPU, the source tokens that take about the memory of a training pass. A GPU is offered more.
int64_t usual_batch_tokens(const device::DeviceTraits& traits, const SearchOptions& options);

}  // namespace nmt::search
