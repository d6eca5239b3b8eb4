// Small fp32 matrices in a thread's scratch memory, and their products: the parts that attention is made of.
#include "device/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nmt::device::cpu::HWY_NAMESPACE {

// Kernels work on blocks of 4 rows and whole vectors, so a panel has room for this multiple of rows and columns.
// What lies in that margin is never used for a real element.
constexpr int64_t panel_unit = lanes < 4 ? 4 : lanes;

struct Panel {
  float* data;
  int64_t pitch;
  HWY_INLINE float* row(int64_t index) const { return data + index * pitch; }
};

// A panel, or its transpose, read one element at a time.
struct Factor {
  const float* data;
  int64_t row_step, col_step;
};
HWY_INLINE Factor plain(Panel panel) { return {panel.data, panel.pitch, 1}; }
HWY_INLINE Factor transposed(Panel panel) { return {panel.data, 1, panel.pitch}; }

// Fills a panel from `rows` rows of a tensor, at its columns [first_col, first_col + cols), times `scale`.
template <class T>
HWY_INLINE void load_panel(Panel out, const Tensor& in, int64_t first_row, int64_t rows, int64_t first_col,
                           int64_t cols, float scale = 1) {
  const Vec factor = splat(scale);
  const int64_t stride = in.stride;
  const T* from = in.row<T>(first_row) + first_col;
  for_vectors(0, cols, [&](auto part) NMT_INLINE {
    for (int64_t r = 0; r < rows; ++r) store(out.row(r) + part.at, part.get(from + r * stride) * factor);
  });
}

template <class T>
HWY_INLINE void store_panel(const Tensor& out, int64_t first_row, int64_t rows, int64_t first_col, int64_t cols,
                            Panel in, float scale = 1) {
  const Vec factor = splat(scale);
  const int64_t stride = out.stride;
  T* to = out.row<T>(first_row) + first_col;
  for_vectors(0, cols, [&](auto part) NMT_INLINE {
    for (int64_t r = 0; r < rows; ++r) part.put(to + r * stride, load(in.row(r) + part.at) * factor);
  });
}

// out = in', where `in` is rows x cols.
inline HWY_NOINLINE void transpose(Panel out, Panel in, int64_t rows, int64_t cols) {
#if HWY_TARGET == HWY_SCALAR
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t c = 0; c < cols; ++c) out.row(c)[r] = in.row(r)[c];
  }
#else
  const hn::Full128<float> four;
  for (int64_t r = 0; r < rows; r += 4) {
    for (int64_t c = 0; c < cols; c += 4) {
      const auto r0 = hn::LoadU(four, in.row(r) + c), r1 = hn::LoadU(four, in.row(r + 1) + c);
      const auto r2 = hn::LoadU(four, in.row(r + 2) + c), r3 = hn::LoadU(four, in.row(r + 3) + c);
      const auto low02 = hn::InterleaveLower(four, r0, r2), low13 = hn::InterleaveLower(four, r1, r3);
      const auto high02 = hn::InterleaveUpper(four, r0, r2), high13 = hn::InterleaveUpper(four, r1, r3);
      hn::StoreU(hn::InterleaveLower(four, low02, low13), four, out.row(c) + r);
      hn::StoreU(hn::InterleaveUpper(four, low02, low13), four, out.row(c + 1) + r);
      hn::StoreU(hn::InterleaveLower(four, high02, high13), four, out.row(c + 2) + r);
      hn::StoreU(hn::InterleaveUpper(four, high02, high13), four, out.row(c + 3) + r);
    }
  }
#endif
}

// Four rows and `Width` vectors of a product, kept in registers.
template <int Width>
HWY_INLINE void multiply_block(Panel out, Factor a, Panel b, int64_t depth) {
  Vec sums[4][Width];
#pragma GCC unroll 8
  for (int i = 0; i < 4 * Width; ++i) sums[i / Width][i % Width] = zeros();
  for (int64_t k = 0; k < depth; ++k) {
#pragma GCC unroll 8
    for (int i = 0; i < 4 * Width; ++i) {
      const int r = i / Width, c = i % Width;
      sums[r][c] = hn::MulAdd(splat(a.data[r * a.row_step + k * a.col_step]), load(b.row(k) + c * lanes), sums[r][c]);
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < 4 * Width; ++i) store(out.row(i / Width) + i % Width * lanes, sums[i / Width][i % Width]);
}

// out [rows x cols] = a [rows x depth] b [depth x cols].
inline HWY_NOINLINE void multiply(Panel out, Factor a, Panel b, int64_t rows, int64_t depth, int64_t cols) {
  for (int64_t c = 0; c < cols; c += 2 * lanes) {
    for (int64_t r = 0; r < rows; r += 4) {
      const Panel block{out.row(r) + c, out.pitch}, right{b.data + c, b.pitch};
      const Factor left{a.data + r * a.row_step, a.row_step, a.col_step};
      if (c + lanes < cols) {
        multiply_block<2>(block, left, right, depth);
      } else {
        multiply_block<1>(block, left, right, depth);
      }
    }
  }
}

}  // namespace nmt::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
