// Shuffles the lines of a file of any size, by sorting them on a hash of (seed, line number).
#pragma once

#include <cstdint>
#include <string>

#include "base/output.h"

namespace nmt::prepare {

struct ShuffleOptions {
  uint64_t seed = 1;
  uint64_t memory = 1 << 30;
  std::string temp_folder = "/tmp";
  int threads = 1;
};

struct ShuffleSummary {
  uint64_t lines = 0;
  bool used_disk = false;
};

// The order depends on the seed and the number of lines alone.
ShuffleSummary shuffle_file(const std::string& path, const ShuffleOptions& options, Output& output);

}  // namespace nmt::prepare
