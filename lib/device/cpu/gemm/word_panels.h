// What the two kinds of integers for AVX2 share: the layout of their panels, and the loops round their kernels.
//
// A panel holds 16 rows of a or columns of b: their 16 scales, their 16 offsets, and then 32-bit words that each hold
// a few successive terms. The words lie "across", with the same terms of all 16 side by side, or for rows of a "along",
// with 8 words of each row in turn.
#pragma once

#include <bit>
#include <cstring>

#include "device/cpu/avx2.h"
#include "device/cpu/gemm/packed.h"

NMT_BEGIN_AVX2
namespace nmt::device::cpu::word_panels {

constexpr int64_t panel = 16, header = 2 * panel;

// What is being rounded.
enum class Side : uint8_t { a, a_at_random, b };

// Of 8 values, those past `count` read as 0. Here and in the kinds, `whole` promises that nothing is cut short.
template <bool whole>
HWY_INLINE __m256 load_terms(const float* from, int64_t count) {
  return whole ? _mm256_loadu_ps(from) : load_some(from, count);
}

HWY_INLINE __m256i repeat_word(const float* from) { return _mm256_castps_si256(_mm256_broadcast_ss(from)); }

HWY_INLINE void transpose_eight(float* to, const float* from) {
#pragma GCC unroll 2
  for (int64_t left = 0; left < 8; left += 4) {
    __m256 x[4];
#pragma GCC unroll 4
    for (int64_t i = 0; i < 4; ++i) x[i] = _mm256_loadu2_m128(from + (i + 4) * 8 + left, from + i * 8 + left);
    const __m256 a = _mm256_unpacklo_ps(x[0], x[1]), b = _mm256_unpackhi_ps(x[0], x[1]);
    const __m256 c = _mm256_unpacklo_ps(x[2], x[3]), d = _mm256_unpackhi_ps(x[2], x[3]);
    _mm256_store_ps(to + left * panel, _mm256_shuffle_ps(a, c, 0x44));
    _mm256_store_ps(to + (left + 1) * panel, _mm256_shuffle_ps(a, c, 0xEE));
    _mm256_store_ps(to + (left + 2) * panel, _mm256_shuffle_ps(b, d, 0x44));
    _mm256_store_ps(to + (left + 3) * panel, _mm256_shuffle_ps(b, d, 0xEE));
  }
}

// Four rows of a panel of a, times a panel of b.
struct Patch {
  const float *a_scales, *a_words, *b;
  int64_t words;  // of each row
  float* out;
  int64_t out_stride;
  const float* addend;  // null, `out` itself, or with stride 0 the bias
  int64_t addend_stride;
  bool relu;

  // Stores a row from the sums of its two halves.
  HWY_INLINE void finish(int64_t row, __m256i left, __m256i right) const {
    const __m256 scale = _mm256_broadcast_ss(a_scales + row);
#pragma GCC unroll 2
    for (int64_t col = 0; col < panel; col += 8) {
      const __m256 start = addend ? _mm256_loadu_ps(addend + row * addend_stride + col) : __m256{};
      const __m256 sum =
          _mm256_fmadd_ps(_mm256_cvtepi32_ps(col == 0 ? left : right) * scale, _mm256_load_ps(b + col), start);
      _mm256_storeu_ps(out + row * out_stride + col, relu ? _mm256_max_ps(__m256{}, sum) : sum);
    }
  }
};

// The number of words of a line, and of a whole panel.
template <class Words>
constexpr int64_t line_words(int64_t terms) {
  return round_up(terms, 8 * Words::terms) / Words::terms;
}
template <class Words>
constexpr int64_t panel_words(int64_t terms) {
  return header + panel * line_words<Words>(terms);
}

// `Words` has:
//   terms, most_terms                     of a word, and of a run
//   gradient_side                         how gradients are rounded
//   round_rows<side, whole>(to, rows)     makes one panel, along, of at most 16 rows
//   round_strip<side, whole>(to, strip)   makes four panels, across, or as many as `strip` has columns for
//   finish_b(to, terms)                   completes a panel of b
//   multiply<across>(patch)
template <class Words>
class Kind {
  static constexpr int64_t unit = 8 * Words::terms;
  // A block of b stays in the second-level cache, and a panel of each operand in the first.
  static constexpr int64_t block_words = 56 << 10, block_rows = 128;

  static int64_t run_for(int64_t depth) {
    return round_up(part_size(depth, depth <= Words::most_terms ? Words::most_terms : 256), unit);
  }

  // The number of runs is a power of two, as that of the threads mostly is.
  static int64_t shared_run_for(int64_t depth) {
    const auto runs = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(divide_up(depth, Words::most_terms))));
    return round_up(divide_up(depth, runs), unit);
  }

  static int64_t strip_words(int64_t run) { return tile_col_step / panel * panel_words<Words>(run); }

  template <Side side>
  static void round_rows(float* to, const Tensor& rows) {
    if (rows.cols % unit == 0) return Words::template round_rows<side, true>(to, rows);
    Words::template round_rows<side, false>(to, rows);
  }

  template <Side side>
  static void round_columns(float* to, const Tensor& matrix) {
    for (int64_t left = 0; left < matrix.cols; left += tile_col_step, to += strip_words(matrix.rows)) {
      const Tensor strip = matrix.col_range(left, std::min(tile_col_step, matrix.cols - left));
      if (strip.cols == tile_col_step && strip.rows % unit == 0) {
        Words::template round_strip<side, true>(to, strip);
      } else {
        Words::template round_strip<side, false>(to, strip);
      }
    }
  }

  // Makes panels, across, of the rows.
  static void round_rows_across(float* to, const Tensor& rows) {
    alignas(32) float along[panel_words<Words>(Words::most_terms)];
    const int64_t words = line_words<Words>(rows.cols);
    for (int64_t top = 0; top < rows.rows; top += panel, to += panel_words<Words>(rows.cols)) {
      if (rows.rows - top < panel) std::memset(along, 0, sizeof along);
      round_rows<Side::b>(along, rows.row_range(top, std::min(panel, rows.rows - top)));
      std::memcpy(to, along, header * sizeof(float));
      for (int64_t half = 0; half < panel; half += 8) {
        for (int64_t at = header; at < header + panel * words; at += 8 * panel)
          transpose_eight(to + at + half, along + at + half * 8);
      }
    }
  }

  static void pack(const Packed& to, const Tensor& b, bool transposed, Scratch& /*scratch*/) {
    const int64_t depth = transposed ? b.cols : b.rows, cols = transposed ? b.rows : b.cols;
    for (int64_t first = 0; first < depth; first += to.run) {
      const int64_t terms = std::min(to.run, depth - first);
      float* const strip = to.from(first, 0).words;
      transposed ? round_rows_across(strip, b.col_range(first, terms)) : round_columns<Side::b>(strip, b);
      for (int64_t i = 0; i * panel < cols; ++i) Words::finish_b(strip + i * panel_words<Words>(terms), terms);
    }
  }

  // A patch that overhangs the result goes through a whole one of its own.
  template <bool across>
  HWY_NOINLINE static void multiply_edge(Patch patch, int64_t rows, int64_t cols) {
    float whole[4 * panel] = {};
    for (int64_t r = 0; patch.addend && r < rows; ++r)
      std::copy_n(patch.addend + r * patch.addend_stride, cols, whole + r * panel);
    Words::template multiply<across>(
        {patch.a_scales, patch.a_words, patch.b, patch.words, whole, panel, whole, panel, patch.relu});
    for (int64_t r = 0; r < rows; ++r) std::copy_n(whole + r * panel, cols, patch.out + r * patch.out_stride);
  }

  // out = relu?(one panel of a, times the panels of b, + addend). The arguments are copies, which no store can alias.
  template <bool across>
  HWY_NOINLINE static void multiply_panel(Tensor out, const float* a, Packed strips, int64_t terms, Tensor addend,
                                          bool relu) {
    const int64_t words = line_words<Words>(terms), out_stride = out.stride, addend_stride = addend.stride;
    const int64_t rows = out.rows, cols = out.cols;
    float* const out_start = out.row<float>(0);
    const float* const addend_start = addend ? addend.row<float>(0) : nullptr;
    for (int64_t left = 0; left < cols; left += panel) {
      const float* const b = strips.words + left / tile_col_step * strips.strip_words +
                             left % tile_col_step / panel * panel_words<Words>(terms);
      for (int64_t top = 0; top < rows; top += 4) {
        const Patch patch{a + top,
                          a + header + top * (across ? 1 : 8),
                          b,
                          words,
                          out_start + top * out_stride + left,
                          out_stride,
                          addend_start ? addend_start + top * addend_stride + left : nullptr,
                          addend_stride,
                          relu};
#pragma GCC unroll 4
        for (int64_t r = 0; r < 4; ++r) __builtin_prefetch(patch.out + r * out_stride + 2 * panel, 1);
        if (top + 4 <= rows && left + panel <= cols) {
          Words::template multiply<across>(patch);
        } else {
          multiply_edge<across>(patch, std::min<int64_t>(rows - top, 4), std::min(cols - left, panel));
        }
      }
    }
  }

  template <Side side>
  static void round_a(float* to, const Gemm& op, Stretch rows, Stretch terms) {
    op.transpose_a ? round_columns<side>(to, op.a.row_range(terms.first, terms.count).col_range(rows.first, rows.count))
                   : round_rows<side>(to, op.a.row_range(rows.first, rows.count).col_range(terms.first, terms.count));
  }

  static void multiply(const Gemm& op, const Packed& b, Scratch& scratch) {
    const int64_t depth = depth_of(op), run = b.run;
    const int64_t block_cols =
        round_up(part_size(op.out.cols, block_words / b.strip_words * tile_col_step), tile_col_step);
    // With several blocks of b, all of a's run is rounded once; with one, a part at a time, which stays in the cache.
    const bool keeps_a = block_cols < op.out.cols;
    const int64_t step = op.transpose_a ? block_rows : panel;
    float* const a_start =
        scratch.floats((keeps_a ? round_up(op.out.rows, step) : step) / panel * panel_words<Words>(run));
    const auto round = op.a_holds == Operand::gradients ? round_a<Words::gradient_side> : round_a<Side::a>;

    for (int64_t first = 0; first < depth; first += run) {
      const int64_t terms = std::min(run, depth - first), words = panel_words<Words>(terms);
      const bool relu = op.relu && first + terms == depth;
      for (int64_t left = 0; left < op.out.cols; left += block_cols) {
        const int64_t cols = std::min(block_cols, op.out.cols - left);
        for (int64_t top = 0; top < op.out.rows; top += panel) {
          float* const a = a_start + (keeps_a ? top : top % step) / panel * words;
          if (left == 0 && top % step == 0) round(a, op, {top, std::min(step, op.out.rows - top)}, {first, terms});
          const Tensor out = op.out.row_range(top, std::min(panel, op.out.rows - top)).col_range(left, cols);
          const Tensor addend = first > 0 || op.accumulate ? out
                                : op.bias ? Tensor{op.bias.row<float>(0) + left, DType::f32, 1, cols, 0}
                                          : Tensor{};
          op.transpose_a ? multiply_panel<true>(out, a, b.from(first, left), terms, addend, relu)
                         : multiply_panel<false>(out, a, b.from(first, left), terms, addend, relu);
        }
      }
    }
  }

 public:
  static constexpr IntegerKind functions{run_for, shared_run_for, strip_words, pack, multiply};
};

}  // namespace nmt::device::cpu::word_panels
NMT_END_AVX2
