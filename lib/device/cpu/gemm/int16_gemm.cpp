#include "device/cpu/gemm/int16_gemm.h"

#include <bit>
#include <cstring>

#include "base/error.h"

#if defined(__x86_64__)
#include <immintrin.h>

// Highway 1.0 lacks the one instruction that this is about, and other instruction sets would not gain.
#define NMT_AVX2 __attribute__((target("avx2,fma")))
#define NMT_AVX2_INLINE __attribute__((target("avx2,fma"), always_inline)) inline

namespace nmt::device::cpu {
namespace {

// A panel holds 16 rows of a or columns of b: their 16 scales, their 16 offsets, and then words that each hold two
// successive terms. The words lie "across", with the same two terms of all 16 side by side, or for rows of a "along",
// with 8 words of each row in turn.
//
// Multiplications are scarcer than additions, so words are taken in twos, as in Winograd's inner product of 1968:
// a0 b0 + a1 b1 = (a0 + b1) (a1 + b0) - a0 a1 - b0 b1. An offset is minus the sum of a0 a1, or of b0 b1. Integers make
// this exact, even where a partial sum wraps round.
constexpr int64_t panel = 16, header = 2 * panel;
// A block of b stays in the second-level cache, and a panel of each operand in the first.
constexpr int64_t most_terms = 384, block_words = 56 << 10, block_rows = 128;

constexpr int64_t pairs_of(int64_t terms) { return round_up(terms, 16) / 2; }
constexpr int64_t panel_words(int64_t terms) { return header + panel * pairs_of(terms); }

// Of 8 values, those past `count` read as 0. Here and below, `whole` promises that nothing is cut short.
template <bool whole>
NMT_AVX2_INLINE __m256 load_some(const float* from, int64_t count) {
  if (whole || count >= 8) return _mm256_loadu_ps(from);
  const __m256i index = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
  return _mm256_maskload_ps(from, _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count)), index));
}

// Stores the scales that undo the returned factors. The small addend stands for squares that underflowed.
// A value that is not finite makes its scale, and so its products, not finite.
NMT_AVX2_INLINE __m256 factors_for(__m256 squares, float* scales) {
  const __m256 scale = _mm256_sqrt_ps(squares + 1e-33F) * (1.0F / 16000);
  _mm256_store_ps(scales, scale);
  return 1.0F / scale;
}

NMT_AVX2_INLINE void store_words(float* to, __m256i words) { _mm256_store_ps(to, _mm256_castsi256_ps(words)); }

NMT_AVX2_INLINE __m256i load_words(const float* from) { return _mm256_castps_si256(_mm256_load_ps(from)); }
NMT_AVX2_INLINE __m256i repeat_word(const float* from) { return _mm256_castps_si256(_mm256_broadcast_ss(from)); }

// Makes one panel, along, of at most 16 rows. The last row stands in for any that are missing.
template <bool whole>
NMT_AVX2 void round_rows_as(float* to, const Tensor& rows) {
  const int64_t terms = rows.cols;
  for (int64_t top = 0; top < rows.rows; top += 8) {
    const float* from[8];
    __m256 squares[8] = {};
    for (int i = 0; i < 8; ++i) from[i] = rows.row<float>(std::min(top + i, rows.rows - 1));
    for (int64_t k = 0; k < terms; k += 8) {
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i) {
        const __m256 x = load_some<whole>(from[i] + k, terms - k);
        squares[i] = _mm256_fmadd_ps(x, x, squares[i]);
      }
    }
    const __m256 low = _mm256_hadd_ps(_mm256_hadd_ps(squares[0], squares[1]), _mm256_hadd_ps(squares[2], squares[3]));
    const __m256 high = _mm256_hadd_ps(_mm256_hadd_ps(squares[4], squares[5]), _mm256_hadd_ps(squares[6], squares[7]));
    const __m256 factors =
        factors_for(_mm256_permute2f128_ps(low, high, 0x20) + _mm256_permute2f128_ps(low, high, 0x31), to + top);
    __m256i offsets[8];
    for (int i = 0; i < 8; ++i) {
      float* const row = to + header + (top + i) * 8;
      const __m256 factor = _mm256_set1_ps(factors[i]);
      __m256i offset = {};
      for (int64_t k = 0; k < terms; k += 16) {
        const __m256i first = _mm256_cvtps_epi32(load_some<whole>(from[i] + k, terms - k) * factor);
        const __m256i second = _mm256_cvtps_epi32(load_some<whole>(from[i] + k + 8, terms - k - 8) * factor);
        const __m256i words = _mm256_permute4x64_epi64(_mm256_packs_epi32(first, second), 0xD8);
        store_words(row + k / 2 * panel, words);
        offset = _mm256_sub_epi32(offset, _mm256_madd_epi16(words, _mm256_srli_epi64(words, 32)));
      }
      offsets[i] = offset;
    }
    // Rows by twos into 0 to 3, and those by twos into 4 and 5.
#pragma GCC unroll 6
    for (int64_t i = 0; i < 6; ++i) offsets[i] = _mm256_hadd_epi32(offsets[2 * i % 8], offsets[2 * i % 8 + 1]);
    store_words(to + panel + top, _mm256_add_epi32(_mm256_permute2x128_si256(offsets[4], offsets[5], 0x20),
                                                   _mm256_permute2x128_si256(offsets[4], offsets[5], 0x31)));
  }
}

void round_rows(float* to, const Tensor& rows) {
  rows.cols % 16 == 0 ? round_rows_as<true>(to, rows) : round_rows_as<false>(to, rows);
}

NMT_AVX2_INLINE void transpose_eight(float* to, const float* from) {
#pragma GCC unroll 2
  for (int64_t left = 0; left < 8; left += 4) {
    __m256 x[4];
#pragma GCC unroll 4
    for (int64_t i = 0; i < 4; ++i) {
      x[i] = _mm256_loadu2_m128(from + (i + 4) * 8 + left, from + i * 8 + left);
    }
    const __m256 a = _mm256_unpacklo_ps(x[0], x[1]), b = _mm256_unpackhi_ps(x[0], x[1]);
    const __m256 c = _mm256_unpacklo_ps(x[2], x[3]), d = _mm256_unpackhi_ps(x[2], x[3]);
    _mm256_store_ps(to + left * panel, _mm256_shuffle_ps(a, c, 0x44));
    _mm256_store_ps(to + (left + 1) * panel, _mm256_shuffle_ps(a, c, 0xEE));
    _mm256_store_ps(to + (left + 2) * panel, _mm256_shuffle_ps(b, d, 0x44));
    _mm256_store_ps(to + (left + 3) * panel, _mm256_shuffle_ps(b, d, 0xEE));
  }
}

// Makes panels, across, of the rows.
NMT_AVX2 void round_rows_across(float* to, const Tensor& rows) {
  alignas(32) float along[panel_words(most_terms)];
  const int64_t pairs = pairs_of(rows.cols);
  for (int64_t top = 0; top < rows.rows; top += panel, to += panel_words(rows.cols)) {
    if (rows.rows - top < panel) std::memset(along, 0, sizeof along);
    round_rows(along, rows.row_range(top, std::min(panel, rows.rows - top)));
    std::memcpy(to, along, header * sizeof(float));
    for (int64_t half = 0; half < panel; half += 8) {
      for (int64_t p = 0; p < pairs; p += 8) {
        transpose_eight(to + header + panel * p + half, along + header + panel * p + half * 8);
      }
    }
  }
}

// Words of 8 columns, from the first two rows of `from`, of which `rows` and `cols` are left.
template <bool whole>
NMT_AVX2_INLINE __m256i round_two_rows(const float* from, int64_t stride, int64_t rows, int64_t cols, __m256 factors) {
  const __m256i low = _mm256_cvtps_epi32(load_some<whole>(from, rows > 0 ? cols : 0) * factors);
  const __m256i high = _mm256_cvtps_epi32(load_some<whole>(from + stride, rows > 1 ? cols : 0) * factors);
  return _mm256_blend_epi16(low, _mm256_slli_epi32(high, 16), 0xAA);
}

// Makes four panels, across, or as many as `strip` has columns for. A strip so wide is read in runs of cache lines.
template <bool whole>
NMT_AVX2 void round_strip(float* to, const Tensor& strip) {
  const int64_t terms = strip.rows, width = strip.cols, stride = strip.stride, words = panel_words(terms);
  const int64_t vectors = whole ? 8 : divide_up(width, panel) * 2;
  const float* const start = strip.row<float>(0);
  __m256 squares[8] = {}, factors[8] = {};
  for (int64_t k = 0; k < terms; ++k) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < 8; ++i) {
      if (i % 2 == 0) __builtin_prefetch(start + (k + 8) * stride + 8 * i);
      const __m256 x = load_some<whole>(start + k * stride + 8 * i, width - 8 * i);
      squares[i] = _mm256_fmadd_ps(x, x, squares[i]);
    }
  }
#pragma GCC unroll 8
  for (int64_t i = 0; i < 8; ++i) {
    if (i < vectors) factors[i] = factors_for(squares[i], to + i / 2 * words + i % 2 * 8);
  }
  __m256i offsets[8] = {};
  for (int64_t k = 0; k < 2 * pairs_of(terms); k += 4) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < 8; ++i) {
      if (i >= vectors) break;
      float* const place = to + i / 2 * words + header + panel * k / 2 + i % 2 * 8;
      const float* const from = start + k * stride + 8 * i;
      const __m256i first = round_two_rows<whole>(from, stride, terms - k, width - 8 * i, factors[i]);
      const __m256i second = round_two_rows<whole>(from + 2 * stride, stride, terms - k - 2, width - 8 * i, factors[i]);
      store_words(place, first);
      store_words(place + panel, second);
      offsets[i] = _mm256_sub_epi32(offsets[i], _mm256_madd_epi16(first, second));
    }
  }
#pragma GCC unroll 8
  for (int64_t i = 0; i < 8; ++i) {
    if (i < vectors) store_words(to + i / 2 * words + panel + i % 2 * 8, offsets[i]);
  }
}

void round_columns(float* to, const Tensor& matrix) {
  for (int64_t left = 0; left < matrix.cols; left += 4 * panel, to += 4 * panel_words(matrix.rows)) {
    const Tensor strip = matrix.col_range(left, std::min(4 * panel, matrix.cols - left));
    strip.cols == 4 * panel&& strip.rows % 16 == 0 ? round_strip<true>(to, strip) : round_strip<false>(to, strip);
  }
}

// Four rows of a panel of a, times a panel of b.
struct Patch {
  const float *a_scales, *a_words, *b;
  int64_t pairs;
  float* out;
  int64_t out_stride;
  const float* addend;  // null, `out` itself, or with stride 0 the bias
  int64_t addend_stride;
  bool relu;
};

// The sums of one row of a patch.
struct RowSums {
  __m256i left, right;

  NMT_AVX2_INLINE RowSums(const Patch& patch, int64_t row)
      : left(_mm256_add_epi32(repeat_word(patch.a_scales + panel + row), load_words(patch.b + panel))),
        right(_mm256_add_epi32(repeat_word(patch.a_scales + panel + row), load_words(patch.b + panel + 8))) {}

  // In assembly, or the compiler reorders the additions into trees, which need more registers than there are.
  NMT_AVX2_INLINE void add(__m256i a0, __m256i a1, __m256i left0, __m256i right0, __m256i left1, __m256i right1) {
    __m256i x, y;
    asm("vpaddw %[l1], %[a0], %[x]; vpaddw %[l0], %[a1], %[y]; vpmaddwd %[x], %[y], %[x];"
        "vpaddw %[r1], %[a0], %[a0]; vpaddw %[r0], %[a1], %[a1]; vpmaddwd %[a0], %[a1], %[a0];"
        "vpaddd %[x], %[l], %[l]; vpaddd %[a0], %[r], %[r]"
        : [l] "+x"(left), [r] "+x"(right), [a0] "+&x"(a0), [a1] "+&x"(a1), [x] "=&x"(x), [y] "=&x"(y)
        : [l0] "x"(left0), [r0] "x"(right0), [l1] "x"(left1), [r1] "x"(right1));
  }

  NMT_AVX2_INLINE void finish(const Patch& patch, int64_t row) const {
    finish_half(patch, row, 0, left);
    finish_half(patch, row, 8, right);
  }

  NMT_AVX2_INLINE static void finish_half(const Patch& patch, int64_t row, int64_t col, __m256i sums) {
    const __m256 addend = patch.addend ? _mm256_loadu_ps(patch.addend + row * patch.addend_stride + col) : __m256{};
    const __m256 sum =
        _mm256_fmadd_ps(_mm256_cvtepi32_ps(sums) * patch.a_scales[row], _mm256_load_ps(patch.b + col), addend);
    _mm256_storeu_ps(patch.out + row * patch.out_stride + col, patch.relu ? _mm256_max_ps(__m256{}, sum) : sum);
  }
};

template <bool across>
NMT_AVX2_INLINE void multiply_patch(const Patch& patch) {
  constexpr int64_t row_step = across ? 1 : 8, pair_step = across ? panel : 1;
  const float *a = patch.a_words, *b = patch.b + header;
  RowSums first(patch, 0), second(patch, 1), third(patch, 2), fourth(patch, 3);
  for (const float* end = b + panel * patch.pairs; b < end; a += 8 * panel, b += 8 * panel) {
#pragma GCC unroll 4
    for (int64_t q = 0; q < 8; q += 2) {
      const __m256i l0 = load_words(b + q * panel), r0 = load_words(b + q * panel + 8);
      const __m256i l1 = load_words(b + (q + 1) * panel), r1 = load_words(b + (q + 1) * panel + 8);
      const float *a0 = a + q * pair_step, *a1 = a0 + pair_step;
      first.add(repeat_word(a0), repeat_word(a1), l0, r0, l1, r1);
      second.add(repeat_word(a0 + row_step), repeat_word(a1 + row_step), l0, r0, l1, r1);
      third.add(repeat_word(a0 + 2 * row_step), repeat_word(a1 + 2 * row_step), l0, r0, l1, r1);
      fourth.add(repeat_word(a0 + 3 * row_step), repeat_word(a1 + 3 * row_step), l0, r0, l1, r1);
    }
  }
  first.finish(patch, 0);
  second.finish(patch, 1);
  third.finish(patch, 2);
  fourth.finish(patch, 3);
}

// A patch that overhangs the result goes through a whole one of its own.
template <bool across>
NMT_AVX2 void multiply_edge(const Patch& patch, int64_t rows, int64_t cols) {
  float whole[4 * panel] = {};
  for (int64_t r = 0; patch.addend && r < rows; ++r) {
    std::copy_n(patch.addend + r * patch.addend_stride, cols, whole + r * panel);
  }
  multiply_patch<across>({patch.a_scales, patch.a_words, patch.b, patch.pairs, whole, panel, whole, panel, patch.relu});
  for (int64_t r = 0; r < rows; ++r) std::copy_n(whole + r * panel, cols, patch.out + r * patch.out_stride);
}

// out = relu?(one panel of a, times the panels of b, + addend).
template <bool across>
NMT_AVX2 void multiply_panel(const Tensor& out, const float* a, const Packed& strips, int64_t terms,
                             const Tensor& addend, bool relu) {
  const int64_t pairs = pairs_of(terms);
  for (int64_t left = 0; left < out.cols; left += panel) {
    const float* const b =
        strips.words + left / tile_col_step * strips.strip_words + left % tile_col_step / panel * panel_words(terms);
    for (int64_t top = 0; top < out.rows; top += 4) {
      const Patch patch{a + top,
                        a + header + top * (across ? 1 : 8),
                        b,
                        pairs,
                        out.row<float>(top) + left,
                        out.stride,
                        addend ? addend.row<float>(top) + left : nullptr,
                        addend.stride,
                        relu};
      for (int64_t r = 0; r < 4; ++r) __builtin_prefetch(patch.out + r * out.stride + panel, 1);
      if (top + 4 <= out.rows && left + panel <= out.cols) {
        multiply_patch<across>(patch);
      } else {
        multiply_edge<across>(patch, std::min<int64_t>(out.rows - top, 4), std::min(out.cols - left, panel));
      }
    }
  }
}

int64_t int16_run(int64_t depth) { return part_size(depth, depth <= most_terms ? most_terms : 256); }

// The number of runs is a power of two, as that of the threads mostly is.
int64_t int16_shared_run(int64_t depth) {
  const auto runs = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(divide_up(depth, most_terms))));
  return round_up(divide_up(depth, runs), 16);
}

int64_t int16_strip_words(int64_t run) { return tile_col_step / panel * panel_words(run); }

void pack_int16(const Packed& to, const Tensor& b, bool transposed, Scratch& /*scratch*/) {
  if (!transposed) return round_columns(to.words, b);
  for (int64_t first = 0; first < b.cols; first += to.run)
    round_rows_across(to.from(first, 0).words, b.col_range(first, std::min(to.run, b.cols - first)));
}

void multiply_int16(const Gemm& op, const Packed& b, Scratch& scratch) {
  const int64_t depth = depth_of(op), run = b.run;
  const int64_t block_cols =
      round_up(part_size(op.out.cols, block_words / b.strip_words * tile_col_step), tile_col_step);
  // With several blocks of b, all of a's run is rounded once; with one, a part at a time, which stays in the cache.
  const bool keeps_a = block_cols < op.out.cols;
  const int64_t step = op.transpose_a ? block_rows : panel;
  float* const a_start = scratch.floats((keeps_a ? round_up(op.out.rows, step) : step) / panel * panel_words(run));

  for (int64_t first = 0; first < depth; first += run) {
    const int64_t terms = std::min(run, depth - first), words = panel_words(terms);
    const bool relu = op.relu && first + terms == depth;
    for (int64_t left = 0; left < op.out.cols; left += block_cols) {
      const int64_t cols = std::min(block_cols, op.out.cols - left);
      for (int64_t top = 0; top < op.out.rows; top += panel) {
        float* const a = a_start + (keeps_a ? top : top % step) / panel * words;
        if (left == 0 && top % step == 0) {
          const int64_t rows = std::min(step, op.out.rows - top);
          op.transpose_a ? round_columns(a, op.a.row_range(first, terms).col_range(top, rows))
                         : round_rows(a, op.a.row_range(top, rows).col_range(first, terms));
        }
        const Tensor out = op.out.row_range(top, std::min(panel, op.out.rows - top)).col_range(left, cols);
        const Tensor addend = first > 0 || op.accumulate ? out
                              : op.bias                  ? Tensor{op.bias.row<float>(0) + left, DType::f32, 1, cols, 0}
                                                         : Tensor{};
        op.transpose_a ? multiply_panel<true>(out, a, b.from(first, left), terms, addend, relu)
                       : multiply_panel<false>(out, a, b.from(first, left), terms, addend, relu);
      }
    }
  }
}

}  // namespace

bool has_int16_gemm() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }
IntegerKind int16_gemm() { return {int16_run, int16_shared_run, int16_strip_words, pack_int16, multiply_int16}; }

}  // namespace nmt::device::cpu
#else
namespace nmt::device::cpu {

bool has_int16_gemm() { return false; }
IntegerKind int16_gemm() { fail("internal error: this processor cannot multiply in int16"); }

}  // namespace nmt::device::cpu
#endif
