#include "device/cpu/gemm/int16_gemm.h"

#include "base/error.h"

#if defined(__x86_64__)
#include "device/cpu/gemm/word_panels.h"

// Highway 1.0 lacks the one instruction that this is about, and other instruction sets would not gain.
NMT_BEGIN_AVX2
namespace nmt::device::cpu {
namespace {

using namespace word_panels;

// The sums of one row of a patch.
struct RowSums {
  __m256i left, right;

  HWY_INLINE RowSums(const Patch& patch, int64_t row)
      : left(_mm256_add_epi32(repeat_word(patch.a_scales + panel + row), load_vector(patch.b + panel))),
        right(_mm256_add_epi32(repeat_word(patch.a_scales + panel + row), load_vector(patch.b + panel + 8))) {}

  // In assembly, or the compiler reorders the additions into trees, which need more registers than there are.
  HWY_INLINE void add(__m256i a0, __m256i a1, __m256i left0, __m256i right0, __m256i left1, __m256i right1) {
    __m256i x, y;
    asm("vpaddw %[l1], %[a0], %[x]; vpaddw %[l0], %[a1], %[y]; vpmaddwd %[x], %[y], %[x];"
        "vpaddw %[r1], %[a0], %[a0]; vpaddw %[r0], %[a1], %[a1]; vpmaddwd %[a0], %[a1], %[a0];"
        "vpaddd %[x], %[l], %[l]; vpaddd %[a0], %[r], %[r]"
        : [l] "+x"(left), [r] "+x"(right), [a0] "+&x"(a0), [a1] "+&x"(a1), [x] "=&x"(x), [y] "=&x"(y)
        : [l0] "x"(left0), [r0] "x"(right0), [l1] "x"(left1), [r1] "x"(right1));
  }
};

// Multiplications are scarcer than additions, so words are taken in twos, as in Winograd's inner product of 1968:
// a0 b0 + a1 b1 = (a0 + b1) (a1 + b0) - a0 a1 - b0 b1. An offset is minus the sum of a0 a1, or of b0 b1. Integers make
// this exact, even where a partial sum wraps round.
struct Shorts {
  static constexpr int64_t terms = 2, most_terms = 384;
  static constexpr Side gradient_side = Side::a;

  // Stores the scales that undo the returned factors. The small addend stands for squares that underflowed.
  // A value that is not finite makes its scale, and so its products, not finite.
  HWY_INLINE static __m256 factors_for(__m256 squares, float* scales) {
    const __m256 scale = _mm256_sqrt_ps(squares + 1e-33F) * (1.0F / 16000);
    _mm256_store_ps(scales, scale);
    return 1.0F / scale;
  }

  // The last row stands in for any that are missing.
  template <Side, bool whole>
  static void round_rows(float* to, const Tensor& rows) {
    const int64_t count = rows.cols;
    for (int64_t top = 0; top < rows.rows; top += 8) {
      const float* from[8];
      __m256 squares[8] = {};
      for (int i = 0; i < 8; ++i) from[i] = rows.row<float>(std::min(top + i, rows.rows - 1));
      for (int64_t k = 0; k < count; k += 8) {
#pragma GCC unroll 8
        for (int i = 0; i < 8; ++i) {
          const __m256 x = load_terms<whole>(from[i] + k, count - k);
          squares[i] = _mm256_fmadd_ps(x, x, squares[i]);
        }
      }
      const __m256 low = _mm256_hadd_ps(_mm256_hadd_ps(squares[0], squares[1]), _mm256_hadd_ps(squares[2], squares[3]));
      const __m256 high =
          _mm256_hadd_ps(_mm256_hadd_ps(squares[4], squares[5]), _mm256_hadd_ps(squares[6], squares[7]));
      const __m256 factors =
          factors_for(_mm256_permute2f128_ps(low, high, 0x20) + _mm256_permute2f128_ps(low, high, 0x31), to + top);
      __m256i offsets[8];
      for (int i = 0; i < 8; ++i) {
        float* const row = to + header + (top + i) * 8;
        const __m256 factor = _mm256_set1_ps(factors[i]);
        __m256i offset = {};
        for (int64_t k = 0; k < count; k += 16) {
          const __m256i first = _mm256_cvtps_epi32(load_terms<whole>(from[i] + k, count - k) * factor);
          const __m256i second = _mm256_cvtps_epi32(load_terms<whole>(from[i] + k + 8, count - k - 8) * factor);
          const __m256i words = _mm256_permute4x64_epi64(_mm256_packs_epi32(first, second), 0xD8);
          store_vector(row + k / 2 * panel, words);
          offset = _mm256_sub_epi32(offset, _mm256_madd_epi16(words, _mm256_srli_epi64(words, 32)));
        }
        offsets[i] = offset;
      }
      // Rows by twos into 0 to 3, and those by twos into 4 and 5.
#pragma GCC unroll 6
      for (int64_t i = 0; i < 6; ++i) offsets[i] = _mm256_hadd_epi32(offsets[2 * i % 8], offsets[2 * i % 8 + 1]);
      store_vector(to + panel + top, _mm256_add_epi32(_mm256_permute2x128_si256(offsets[4], offsets[5], 0x20),
                                                      _mm256_permute2x128_si256(offsets[4], offsets[5], 0x31)));
    }
  }

  // Words of 8 columns, from the first two rows of `from`, of which `rows` and `cols` are left.
  template <bool whole>
  HWY_INLINE static __m256i round_two_rows(const float* from, int64_t stride, int64_t rows, int64_t cols,
                                           __m256 factors) {
    const __m256i low = _mm256_cvtps_epi32(load_terms<whole>(from, rows > 0 ? cols : 0) * factors);
    const __m256i high = _mm256_cvtps_epi32(load_terms<whole>(from + stride, rows > 1 ? cols : 0) * factors);
    return _mm256_blend_epi16(low, _mm256_slli_epi32(high, 16), 0xAA);
  }

  // A strip so wide is read in runs of cache lines.
  template <Side, bool whole>
  static void round_strip(float* to, const Tensor& strip) {
    const int64_t count = strip.rows, width = strip.cols, stride = strip.stride, words = panel_words<Shorts>(count);
    const int64_t vectors = whole ? 8 : divide_up(width, panel) * 2;
    const float* const start = strip.row<float>(0);
    __m256 squares[8] = {}, factors[8] = {};
    for (int64_t k = 0; k < count; ++k) {
#pragma GCC unroll 8
      for (int64_t i = 0; i < 8; ++i) {
        if (i % 2 == 0) __builtin_prefetch(start + (k + 8) * stride + 8 * i);
        const __m256 x = load_terms<whole>(start + k * stride + 8 * i, width - 8 * i);
        squares[i] = _mm256_fmadd_ps(x, x, squares[i]);
      }
    }
#pragma GCC unroll 8
    for (int64_t i = 0; i < 8; ++i) {
      if (i < vectors) factors[i] = factors_for(squares[i], to + i / 2 * words + i % 2 * 8);
    }
    __m256i offsets[8] = {};
    for (int64_t k = 0; k < 2 * line_words<Shorts>(count); k += 4) {
#pragma GCC unroll 8
      for (int64_t i = 0; i < 8; ++i) {
        if (i >= vectors) break;
        float* const place = to + i / 2 * words + header + panel * k / 2 + i % 2 * 8;
        const float* const from = start + k * stride + 8 * i;
        const __m256i first = round_two_rows<whole>(from, stride, count - k, width - 8 * i, factors[i]);
        const __m256i second =
            round_two_rows<whole>(from + 2 * stride, stride, count - k - 2, width - 8 * i, factors[i]);
        store_vector(place, first);
        store_vector(place + panel, second);
        offsets[i] = _mm256_sub_epi32(offsets[i], _mm256_madd_epi16(first, second));
      }
    }
#pragma GCC unroll 8
    for (int64_t i = 0; i < 8; ++i) {
      if (i < vectors) store_vector(to + i / 2 * words + panel + i % 2 * 8, offsets[i]);
    }
  }

  // Rounding has left the offsets.
  static void finish_b(float* /*to*/, int64_t /*count*/) {}

  template <bool across>
  HWY_INLINE static void multiply(const Patch& patch) {
    constexpr int64_t row_step = across ? 1 : 8, pair_step = across ? panel : 1;
    const float *a = patch.a_words, *b = patch.b + header;
    RowSums first(patch, 0), second(patch, 1), third(patch, 2), fourth(patch, 3);
    for (const float* end = b + panel * patch.words; b < end; a += 8 * panel, b += 8 * panel) {
#pragma GCC unroll 4
      for (int64_t q = 0; q < 8; q += 2) {
        const __m256i l0 = load_vector(b + q * panel), r0 = load_vector(b + q * panel + 8);
        const __m256i l1 = load_vector(b + (q + 1) * panel), r1 = load_vector(b + (q + 1) * panel + 8);
        const float *a0 = a + q * pair_step, *a1 = a0 + pair_step;
        first.add(repeat_word(a0), repeat_word(a1), l0, r0, l1, r1);
        second.add(repeat_word(a0 + row_step), repeat_word(a1 + row_step), l0, r0, l1, r1);
        third.add(repeat_word(a0 + 2 * row_step), repeat_word(a1 + 2 * row_step), l0, r0, l1, r1);
        fourth.add(repeat_word(a0 + 3 * row_step), repeat_word(a1 + 3 * row_step), l0, r0, l1, r1);
      }
    }
    patch.finish(0, first.left, first.right);
    patch.finish(1, second.left, second.right);
    patch.finish(2, third.left, third.right);
    patch.finish(3, fourth.left, fourth.right);
  }
};

}  // namespace
}  // namespace nmt::device::cpu
NMT_END_AVX2

namespace nmt::device::cpu {

bool has_int16_gemm() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
}
IntegerKind int16_gemm() { return Kind<Shorts>::functions; }

}  // namespace nmt::device::cpu
#else
namespace nmt::device::cpu {

bool has_int16_gemm() { return false; }
IntegerKind int16_gemm() { fail("internal error: this processor cannot multiply in int16"); }

}  // namespace nmt::device::cpu
#endif
