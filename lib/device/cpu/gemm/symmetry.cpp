#include "device/cpu/gemm/symmetry.h"

#include "device/cpu/gemm/float_gemm.h"

namespace nmt::device::cpu {

bool is_symmetric(const Gemm& op) {
  if (op.a.data != op.b.data || op.out.rows != op.out.cols || op.accumulate) return false;
  return op.a_holds == Operand::polynomials || (op.a_holds == Operand::directions && op.transpose_a != op.transpose_b);
}

void for_bands_to_diagonal(const Gemm& part, const Tile& tile, const std::function<void(const Gemm&)>& multiply) {
  const int64_t band = part.transpose_a ? tile_col_step : tile_row_step;
  for (int64_t top = 0; top < part.out.rows; top += band) {
    const int64_t rows = std::min(band, part.out.rows - top);
    const int64_t cols = std::min(tile.rows.first + top + rows - tile.cols.first, part.out.cols);
    if (cols > 0) multiply(cols_of(rows_of(part, top, rows), 0, cols));
  }
}

// In bands as wide as a cache line.
void mirror(Context& context, const Tensor& square) {
  constexpr int64_t band = 16;
  float* const values = square.row<float>(0);
  const int64_t side = square.rows, stride = square.stride;
  context.for_shares(divide_up(side, band), band * side / 2, [&](const Share& share) {
    for (int64_t top = share.begin * band; top < share.end * band; top += band) {
      for (int64_t left = top; left < side; left += band) {
        for (int64_t r = top; r < std::min(top + band, side); ++r) {
          for (int64_t c = std::max(left, r + 1); c < std::min(left + band, side); ++c)
            values[r * stride + c] = values[c * stride + r];
        }
      }
    }
  });
}

}  // namespace nmt::device::cpu
