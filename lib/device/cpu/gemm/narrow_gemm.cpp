#include "device/cpu/gemm/narrow_gemm.h"

#include "base/error.h"

#if defined(__x86_64__)
#include <array>

#include "device/cpu/gemm/word_panels.h"

NMT_BEGIN_AVX2
namespace nmt::device::cpu {
namespace {

using namespace word_panels;

// The multiples of `golden`, and where a line of this scale starts among them.
constexpr int start_bits = 10;
constexpr auto fractions = [] {
  std::array<float, (1 << start_bits) + 256 + 8> all{};
  for (uint32_t i = 0; i < all.size(); ++i) all[i] = static_cast<float>(static_cast<int32_t>(i * golden)) * 0x1p-32F;
  return all;
}();

HWY_INLINE const float* fractions_for(float scale) {
  return fractions.data() + (std::bit_cast<uint32_t>(scale) * golden >> (32 - start_bits));
}

// Of numbers that are not negative. Their bits are compared, so that NaN wins.
HWY_INLINE __m256 larger(__m256 x, __m256 y) {
  return _mm256_castsi256_ps(_mm256_max_epu32(_mm256_castps_si256(x), _mm256_castps_si256(y)));
}

// A word is 4 bytes, of which the first two belong to one half of the run. Those of `a` have 128 added, as the
// instruction wants them unsigned, and an offset of `b` takes that away again. Sums may wrap round in between.
struct Bytes {
  static constexpr int64_t terms = 4, most_terms = 256;
  static constexpr Side gradient_side = Side::a_at_random;

  // The square of the least scale for these squares: of the longer half, and of the largest value. Rounding can add 12
  // to a length in `a`, and 6 in `b`. Two products of 255 and 64 do not saturate.
  template <Side side>
  HWY_INLINE static __m256 squared_scale(__m256 half, __m256 largest) {
    constexpr float length = 172, most = side == Side::b ? 64 : 126;
    return larger(half * (1 / (length * length)), largest * (1 / (most * most)));
  }

  // Stores the scales that undo the returned factors. The small addend stands for squares that underflowed.
  HWY_INLINE static __m256 factors_for(__m256 squared, float* scales) {
    const __m256 scale = _mm256_sqrt_ps(squared + 1e-37F);
    _mm256_store_ps(scales, scale);
    return 1.0F / scale;
  }

  template <Side side>
  HWY_INLINE static __m256i round(__m256 x, __m256 factor, const float* fraction) {
    return _mm256_cvtps_epi32(side == Side::a_at_random ? _mm256_fmadd_ps(x, factor, _mm256_loadu_ps(fraction))
                                                        : x * factor);
  }

  template <Side side>
  HWY_INLINE static void store_words(float* to, __m256i words) {
    store_vector(to, side == Side::b ? words : _mm256_xor_si256(words, _mm256_set1_epi8(-128)));
  }

  template <Side side, bool whole>
  HWY_INLINE static float squared_scale_of_row(const float* row, int64_t count) {
    __m256 sums[4] = {}, largest = {};
    for (int64_t k = 0; k < count; k += 32) {
#pragma GCC unroll 4
      for (int64_t i = 0; i < 4; ++i) {
        const __m256 x = load_terms<whole>(row + k + 8 * i, count - k - 8 * i), square = x * x;
        sums[i] += square;
        largest = larger(largest, square);
      }
    }
    __m256 halves = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    halves += _mm256_permute2f128_ps(halves, halves, 1);
    __m256 most = squared_scale<side>(halves + _mm256_permute_ps(halves, 0xB1), largest);
    most = larger(most, _mm256_permute2f128_ps(most, most, 1));
    most = larger(most, _mm256_permute_ps(most, 0x4E));
    return larger(most, _mm256_permute_ps(most, 0xB1))[0];
  }

  template <Side side, bool whole>
  HWY_NOINLINE static void round_rows(float* to, Tensor rows) {
    const int64_t count = rows.cols, height = rows.rows, stride = rows.stride;
    const float* const start = rows.row<float>(0);
    alignas(32) float factors[panel] = {};
    for (int64_t r = 0; r < height; ++r) factors[r] = squared_scale_of_row<side, whole>(start + r * stride, count);
    for (int64_t r = 0; r < panel; r += 8)
      _mm256_store_ps(factors + r, factors_for(_mm256_load_ps(factors + r), to + r));
    for (int64_t r = 0; r < height; ++r) {
      const float *const row = start + r * stride, *const fraction = fractions_for(to[r]);
      const __m256 factor = _mm256_set1_ps(factors[r]);
      for (int64_t k = 0; k < count; k += 32) {
        __m256i rounded[4];
#pragma GCC unroll 4
        for (int64_t i = 0; i < 4; ++i) {
          if (i % 2 == 0) __builtin_prefetch(row + panel * stride + k + 8 * i, 0, 2);
          rounded[i] = round<side>(load_terms<whole>(row + k + 8 * i, count - k - 8 * i), factor, fraction + k + 8 * i);
        }
        store_words<side>(to + header + k / terms * panel + r * 8, narrow_to_bytes(rounded));
      }
    }
  }

  // Two panels at a time, for which the registers suffice.
  template <Side side, bool whole>
  HWY_NOINLINE static void round_strip(float* to, Tensor strip) {
    const int64_t count = strip.rows, stride = strip.stride, words = panel_words<Bytes>(count);
    const __m256i by_column = _mm256_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15,  //
                                               0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    for (int64_t left = 0; left < strip.cols; left += 2 * panel, to += 2 * words) {
      const float* const start = strip.row<float>(0) + left;
      const int64_t width = strip.cols - left;
      __m256 sums[2][4] = {}, largest[4] = {}, factors[4];
      for (int64_t k = 0; k < count; k += terms) {
#pragma GCC unroll 16
        for (int64_t at = 0; at < 16; ++at) {
          const int64_t row = k + at / 4, i = at % 4;
          if (i % 2 == 0) __builtin_prefetch(start + (row + 12) * stride + 8 * i);
          const __m256 x = load_terms<whole>(start + row * stride + 8 * i, row < count ? width - 8 * i : 0);
          sums[at / 8][i] += x * x;
          largest[i] = larger(largest[i], x * x);
        }
      }
      const float* fraction[4];
#pragma GCC unroll 4
      for (int64_t i = 0; i < 4; ++i) {
        float* const scales = to + i / 2 * words + i % 2 * 8;
        factors[i] = factors_for(squared_scale<side>(larger(sums[0][i], sums[1][i]), largest[i]), scales);
        fraction[i] = fractions_for(*scales);
      }
      for (int64_t k = 0; k < terms * line_words<Bytes>(count); k += terms) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < 4; ++i) {
          __m256i rounded[terms];
#pragma GCC unroll 4
          for (int64_t j = 0; j < terms; ++j) {
            const __m256 x = load_terms<whole>(start + (k + j) * stride + 8 * i, k + j < count ? width - 8 * i : 0);
            rounded[j] = round<side>(x, factors[i], fraction[i] + k + j);
          }
          const __m256i by_row = _mm256_packs_epi16(_mm256_packs_epi32(rounded[0], rounded[1]),
                                                    _mm256_packs_epi32(rounded[2], rounded[3]));
          store_words<side>(to + i / 2 * words + header + k / terms * panel + i % 2 * 8,
                            _mm256_shuffle_epi8(by_row, by_column));
        }
      }
    }
  }

  static void finish_b(float* to, int64_t count) {
    const int64_t end = panel_words<Bytes>(count);
    for (int64_t col = 0; col < panel; col += 8) {
      __m256i offset = {};
      for (int64_t at = header; at < end; at += panel)
        offset = _mm256_sub_epi16(offset, _mm256_maddubs_epi16(_mm256_set1_epi8(-128), load_vector(to + at + col)));
      store_vector(to + panel + col, offset);
    }
  }

  // In assembly, or the compiler reorders the additions into trees, which need more registers than there are.
  HWY_INLINE static void add(__m256i& sums, __m256i a, __m256i b) {
    __m256i products;
    asm("vpmaddubsw %[b], %[a], %[p]; vpaddw %[p], %[s], %[s]"
        : [s] "+x"(sums), [p] "=&x"(products)
        : [a] "x"(a), [b] "x"(b));
  }

  template <bool across>
  HWY_INLINE static void multiply(const Patch& patch) {
    constexpr int64_t row_step = across ? 1 : 8, word_step = across ? panel : 1;
    const float *a = patch.a_words, *b = patch.b + header;
    __m256i sums[8];
#pragma GCC unroll 8
    for (int64_t i = 0; i < 8; ++i) sums[i] = load_vector(patch.b + panel + i % 2 * 8);
    for (const float* end = b + panel * patch.words; b < end; a += 8 * panel, b += 8 * panel) {
#pragma GCC unroll 8
      for (int64_t word = 0; word < 8; ++word) {
        const __m256i left = load_vector(b + word * panel), right = load_vector(b + word * panel + 8);
#pragma GCC unroll 4
        for (int64_t r = 0; r < 4; ++r) {
          const __m256i row = repeat_word(a + word * word_step + r * row_step);
          add(sums[2 * r], row, left);
          add(sums[2 * r + 1], row, right);
        }
      }
    }
    const __m256i ones = _mm256_set1_epi16(1);
#pragma GCC unroll 4
    for (int64_t r = 0; r < 4; ++r)
      patch.finish(r, _mm256_madd_epi16(sums[2 * r], ones), _mm256_madd_epi16(sums[2 * r + 1], ones));
  }
};

}  // namespace
}  // namespace nmt::device::cpu
NMT_END_AVX2

namespace nmt::device::cpu {

IntegerKind narrow_gemm() { return Kind<Bytes>::functions; }

}  // namespace nmt::device::cpu
#else
namespace nmt::device::cpu {

IntegerKind narrow_gemm() { fail("internal error: this processor lacks AVX2"); }

}  // namespace nmt::device::cpu
#endif
