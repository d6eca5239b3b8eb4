#include "device/cpu/gemm/symmetry.h"

namespace nmt::device::cpu {

bool is_symmetric(const Gemm& op) {
  if (op.a.data != op.b.data || op.out.rows != op.out.cols || op.accumulate) return false;
  return op.a_holds == Operand::polynomials || (op.a_holds == Operand::directions && op.transpose_a != op.transpose_b);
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
