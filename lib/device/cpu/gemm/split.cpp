#include "device/cpu/gemm/split.h"

#include <algorithm>
#include <cmath>

#include "base/rounding.h"

namespace nmt::device::cpu {
namespace {

// One of `parts` nearly equal parts of `total`, which starts on a multiple of `step`.
Stretch part_of(int64_t total, int64_t step, int64_t index, int64_t parts) {
  const auto start = [&](int64_t part) {
    if (part == parts) return total;
    // Parts of under two steps are counted in whole steps, so that none is empty.
    if (total < 2 * step * parts) return divide_up(total, step) * part / parts * step;
    return (total * part / parts + step / 2) / step * step;
  };
  return {start(index), start(index + 1) - start(index)};
}

double longest_part(int64_t total, int64_t step, int64_t parts) {
  const int64_t whole_steps = std::min(total, round_up(divide_up(total, parts), step));
  if (parts == 1) return static_cast<double>(total);
  const int64_t last = part_of(total, step, parts - 1, parts).count;
  return static_cast<double>(std::max(last, parts == 2 ? total - last : whole_steps));
}

// The time of the busiest thread, in multiply-adds. Reading an element of an operand costs about as much as 8, and
// adding up one of a layer twice that.
double cost_of(const Split& split) {
  const GemmShape& shape = split.shape;
  const double rows = longest_part(shape.rows, tile_row_step, split.down);
  const double cols = longest_part(shape.cols, tile_col_step, split.across);
  const double terms = longest_part(shape.depth, std::max<int64_t>(shape.depth_step, 1), split.layers);
  return rows * cols * terms + 8 * (rows + cols) * terms + (split.layers > 1 ? 16 * rows * cols : 0);
}

// Bands of rows are best, as the other ops share out rows too, and so a thread finds its own in its cache. For the same
// reason a small weight gradient, which is a long sum over tokens, is cut into layers.
Split plain_split(const GemmShape& shape, int threads) {
  if (shape.depth_step > 0 && shape.depth >= std::max<int64_t>(128, shape.depth_step) * threads &&
      shape.rows * shape.cols * threads <= most_layered_elements)
    return {shape, 1, 1, threads};
  auto down = static_cast<int>(std::clamp<int64_t>(shape.rows / 48, 1, threads));
  while (threads % down != 0) --down;
  return {shape, down, static_cast<int>(std::clamp<int64_t>(shape.cols / tile_col_step, 1, threads / down))};
}

}  // namespace

Tile Split::tile(int index) const {
  const int layer = index / (down * across);
  return {part_of(shape.rows, tile_row_step, index / across % down, down),
          part_of(shape.cols, tile_col_step, index % across, across),
          part_of(shape.depth, std::max<int64_t>(shape.depth_step, 1), layer, layers), layer};
}

int useful_threads(const GemmShape& shape, int threads) {
  const int64_t busy = std::max<int64_t>(shape.rows * shape.cols * shape.depth >> 19, 1);
  return 4 * busy >= int64_t{3} * threads ? threads : static_cast<int>(busy);
}

Split split_gemm(const GemmShape& shape, int threads) {
  threads = useful_threads(shape, threads);
  if (threads == 1) return {shape};
  Split best = plain_split(shape, threads);
  double least = cost_of(best) / 1.15;  // another must be clearly better
  const int64_t most_down = divide_up(shape.rows, tile_row_step), most_across = divide_up(shape.cols, tile_col_step);
  const int64_t most_layers = shape.depth_step > 0 ? divide_up(shape.depth, shape.depth_step) : 1;
  for (int layers = 1; layers <= std::min<int64_t>(most_layers, threads); ++layers) {
    for (int across = 1; across <= std::min<int64_t>(most_across, threads / layers); ++across) {
      const Split split{shape, static_cast<int>(std::min<int64_t>(most_down, threads / layers / across)), across,
                        layers};
      if (const double cost = cost_of(split); cost < least) best = split, least = cost;
    }
  }
  return best;
}

}  // namespace nmt::device::cpu
