// How a matrix multiplication is cut into a tile for each thread. The cut depends on its arguments alone.
#pragma once

#include <cstdint>

namespace nmt::device::cpu {

// Tiles start on multiples of these.
constexpr int64_t tile_row_step = 16, tile_col_step = 64;

// A long sum is cut into layers by preference while their results together have at most so many elements.
constexpr int64_t most_layered_elements = 1 << 18;

struct GemmShape {
  int64_t rows, cols, depth;
  int64_t depth_step = 0;  // the sum may be cut at multiples of this; 0: not at all
};

struct Stretch {
  int64_t first, count;
};

struct Tile {
  Stretch rows, cols, terms;
  int layer;  // tiles of different layers hold parts of the same sums

  int64_t work() const { return rows.count * cols.count * terms.count; }
};

struct Split {
  GemmShape shape;
  int down = 1, across = 1, layers = 1;

  int tiles() const { return down * across * layers; }
  // None is empty.
  Tile tile(int index) const;
};

// How many of `threads` it is worth waking.
int useful_threads(const GemmShape& shape, int threads);

// It has at most useful_threads() tiles.
Split split_gemm(const GemmShape& shape, int threads);

}  // namespace nmt::device::cpu
