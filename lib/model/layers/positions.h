// The sinusoidal positions that are added to the embeddings.
#pragma once

#include <cstdint>
#include <vector>

namespace nmt::model {

// A row of `width` values for each of `count` positions from `first`. As in fairseq, with h = width / 2 and
// w = 10000^(-i / (h - 1)), column i of position p is sin(p w), and column h + i is cos(p w).
std::vector<float> sinusoid_table(int64_t first, int64_t count, int64_t width);

}  // namespace nmt::model
