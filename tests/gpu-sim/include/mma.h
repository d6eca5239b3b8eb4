// Stands in for CUDA's mma.h, which only nvcc compiles: 16 x 16 x 16 fragments, in a scrambled order.
#pragma once

#include <type_traits>

#include "gpu-sim/device_code.h"

namespace nvcuda::wmma {

struct matrix_a : std::integral_constant<int, 0> {};
struct matrix_b : std::integral_constant<int, 1> {};
struct accumulator : std::integral_constant<int, 2> {};
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

template <class Use, int m, int n, int k, class T, class Layout = void>
struct fragment {
  static_assert(m == 16 && n == 16 && k == 16, "other shapes are not simulated");
  static_assert(std::is_same_v<Use, accumulator> ? std::is_same_v<T, float> : sizeof(T) == 2);
  static constexpr int num_elements = 8;
  T x[num_elements];
};

using Sums = fragment<accumulator, 16, 16, 16, float>;

inline unsigned offset_of(int use, int index, unsigned stride, bool by_rows) {
  const int place = nmt::sim::fragment_place(use, index);
  return by_rows ? place / 16 * stride + place % 16 : place % 16 * stride + place / 16;
}

inline void fill_fragment(Sums& sums, float value) { std::fill_n(sums.x, Sums::num_elements, value); }

// A lane reads before the warp meets, and writes after it, so neither call can serve as a barrier.
template <class Use, class T, class Layout>
void load_matrix_sync(fragment<Use, 16, 16, 16, T, Layout>& to, const T* from, unsigned stride,
                      int site = __builtin_LINE()) {
  for (int i = 0; i < 8; ++i) to.x[i] = from[offset_of(Use::value, i, stride, std::is_same_v<Layout, row_major>)];
  nmt::sim::check_fragment_access(from, stride * sizeof(T), site);
}

inline void store_matrix_sync(float* to, const Sums& from, unsigned stride, layout_t layout,
                              int site = __builtin_LINE()) {
  nmt::sim::check_fragment_access(to, stride * sizeof(float), site);
  for (int i = 0; i < 8; ++i) to[offset_of(accumulator::value, i, stride, layout == mem_row_major)] = from.x[i];
}

template <class T, class LayoutA, class LayoutB>
void mma_sync(Sums& d, const fragment<matrix_a, 16, 16, 16, T, LayoutA>& a,
              const fragment<matrix_b, 16, 16, 16, T, LayoutB>& b, const Sums& c, int site = __builtin_LINE()) {
  nmt::sim::Offer operands{.values = {}};
  for (int i = 0; i < 8; ++i) operands.values[i] = a.x[i], operands.values[8 + i] = b.x[i];
  d = c;
  nmt::sim::multiply_fragments(d.x, operands, std::is_same_v<T, __half> ? 70 : 80, site);
}

}  // namespace nvcuda::wmma
