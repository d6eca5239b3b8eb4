#include "device/cpu/bytes/sparse_product.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "device/cpu/bytes/avx2.h"

NMT_BEGIN_AVX2
namespace nmt::device::cpu {
namespace {

// The values of a row that are not 0, as 16-bit multiples of a unit, and their weights. Their number is even.
struct Terms {
  const int8_t** weights;
  int16_t* multiples;
  float* values;
  int64_t count = 0;
  float unit = 0;
};

// NaN is among them.
HWY_INLINE unsigned nonzero_lanes(const float* from, int64_t count) {
  return _mm256_movemask_ps(_mm256_cmp_ps(load_some(from, count), _mm256_setzero_ps(), _CMP_NEQ_UQ));
}

bool has_at_most(int64_t most, const float* row, int64_t cols) {
  for (int64_t at = 0; at < cols && most >= 0; at += 8) most -= std::popcount(nonzero_lanes(row + at, cols - at));
  return most >= 0;
}

// Turns 16 x 16 bytes, by four perfect shuffles.
void transpose_square(int8_t* to, int64_t pitch, const ByteRows& matrix, int64_t top, int64_t left) {
  __m128i rows[16], mixed[16];
#pragma GCC unroll 16
  for (int64_t i = 0; i < 16; ++i)
    rows[i] =
        _mm_loadu_si128(reinterpret_cast<const __m128i*>(matrix.rows[std::min(top + i, matrix.size() - 1)] + left));
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < 8; ++i)
      mixed[2 * i] = _mm_unpacklo_epi8(rows[i], rows[i + 8]),
                mixed[2 * i + 1] = _mm_unpackhi_epi8(rows[i], rows[i + 8]);
#pragma GCC unroll 16
    for (int64_t i = 0; i < 16; ++i) rows[i] = mixed[i];
  }
#pragma GCC unroll 16
  for (int64_t i = 0; i < 16; ++i) _mm_storeu_si128(reinterpret_cast<__m128i*>(to + (left + i) * pitch + top), rows[i]);
}

// The sizes of the multiples sum to about 2^15, so that their products with 16-bit weights sum to less than 2^31.
void list_terms(Terms& terms, const float* row, int64_t cols, const int8_t* weights, int64_t pitch) {
  int64_t count = 0;
  for (int64_t first = 0; first < cols; first += 64) {
    uint64_t lanes = 0;
#pragma GCC unroll 8
    for (int64_t at = 0; at < 64; at += 8) lanes |= uint64_t{nonzero_lanes(row + first + at, cols - first - at)} << at;
    for (; lanes != 0; lanes &= lanes - 1, ++count) {
      const int64_t term = first + std::countr_zero(lanes);
      terms.weights[count] = weights + term * pitch, terms.values[count] = row[term];
    }
  }
  terms.weights[count] = weights;
  terms.count = round_up(count, 2);
  __m256 total = _mm256_setzero_ps();
  for (int64_t at = 0; at < count; at += 8) total += magnitude(load_some(terms.values + at, count - at));
  terms.unit = sum_of(total) / 32'000 + 1e-30F;
  for (int64_t at = 0; at < count; at += 8) {
    const __m256i whole = _mm256_cvtps_epi32(load_some(terms.values + at, count - at) * (1 / terms.unit));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(terms.multiples + at),
                     _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1)));
  }
}

// The 16-bit words of two terms are interleaved. Either byte of a word, moved to its top, is 256 times a weight.
// So a vector of 32 columns has four sums: the even and the odd columns of 0-7 and 16-23, and those of the rest.
HWY_INLINE void add_pair(__m256i* sums, const int8_t* one, const int8_t* other, __m256i multiples) {
  const __m256i x = load_vector(one), y = load_vector(other);
  const __m256i words[] = {_mm256_unpacklo_epi16(x, y), _mm256_unpackhi_epi16(x, y)};
#pragma GCC unroll 2
  for (int64_t i = 0; i < 2; ++i) {
    sums[2 * i] = _mm256_add_epi32(sums[2 * i], _mm256_madd_epi16(_mm256_slli_epi16(words[i], 8), multiples));
    sums[2 * i + 1] =
        _mm256_add_epi32(sums[2 * i + 1], _mm256_madd_epi16(words[i] & _mm256_set1_epi16(-256), multiples));
  }
}

void add_terms(const Product& product, const Terms& terms, float* out) {
  const __m256 floor = _mm256_set1_ps(product.relu ? 0 : -INFINITY);
  for (int64_t first = product.first; first < product.end; first += Product::column_step) {
    __m256i sums[8] = {};
    for (int64_t i = 0; i < terms.count; i += 2) {
      const int8_t *const one = terms.weights[i] + first, *const other = terms.weights[i + 1] + first;
      __builtin_prefetch(one + 2 * Product::column_step, 0, 2),
          __builtin_prefetch(other + 2 * Product::column_step, 0, 2);
      int32_t pair = 0;
      std::memcpy(&pair, terms.multiples + i, sizeof pair);
      add_pair(sums, one, other, _mm256_set1_epi32(pair));
      add_pair(sums + 4, one + 32, other + 32, _mm256_set1_epi32(pair));
    }
#pragma GCC unroll 8
    for (int64_t i = 0; i < 8; ++i) {
      const __m256i* const own = sums + i / 4 * 4 + i % 2 * 2;
      const __m256i low = _mm256_unpacklo_epi32(own[0], own[1]), high = _mm256_unpackhi_epi32(own[0], own[1]);
      const __m256i sum =
          i % 4 < 2 ? _mm256_permute2x128_si256(low, high, 0x20) : _mm256_permute2x128_si256(low, high, 0x31);
      const int64_t at = first + 8 * i, count = product.end - at;
      const __m256 bias = product.bias != nullptr ? load_some(product.bias + at, count) : _mm256_setzero_ps();
      const __m256 scales = load_some(product.b.scales.data() + at, count) * (1.0F / 256);
      store_some(out + at, count,
                 _mm256_max_ps(floor, _mm256_fmadd_ps(_mm256_cvtepi32_ps(sum) * terms.unit, scales, bias)));
    }
  }
}

}  // namespace
}  // namespace nmt::device::cpu
NMT_END_AVX2

namespace nmt::device::cpu {

bool is_sparse(const float* row, int64_t cols) { return has_at_most(cols / 3, row, cols); }

// An odd number of cache lines a row spreads a column over all sets of the cache.
ByteColumns::ByteColumns(const ByteRows& matrix)
    : pitch_((divide_up(matrix.size(), Product::column_step) | 1) * Product::column_step),
      bytes_(pitch_ * round_up(matrix.cols, 16)) {
  for (int64_t top = 0; top < matrix.size(); top += Product::column_step) {
    for (int64_t left = 0; left < matrix.cols; left += 16) {
      for (int64_t i = 0; i < Product::column_step; i += 16)
        transpose_square(bytes_.data(), pitch_, matrix, top + i, left);
    }
  }
}

void ByteColumns::multiply(const Product& product, const Product::Row& row, Scratch& scratch) const {
  const int64_t most = round_up(product.b.cols + 1, 8);
  float* const room = scratch.floats(4 * most);
  Terms terms{reinterpret_cast<const int8_t**>(room), reinterpret_cast<int16_t*>(room + 2 * most), room + 3 * most};
  list_terms(terms, row.in, product.b.cols, bytes_.data(), pitch_);
  add_terms(product, terms, row.out);
}

}  // namespace nmt::device::cpu
