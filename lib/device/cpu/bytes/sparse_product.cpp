#include "device/cpu/bytes/sparse_product.h"

#include <bit>
#include <cmath>

#include "device/cpu/avx2.h"

NMT_BEGIN_AVX2
namespace nmt::device::cpu {
namespace {

constexpr int64_t strip_cols = Product::column_step;

int64_t most_terms(int64_t cols) { return cols / 3; }

// Two values of a row that are not 0, as multiples of the row's unit.
struct TermPair {
  int32_t places[2];  // of their weights in a strip
  int16_t multiples[2];
};

struct SparseRow {
  std::span<const TermPair> pairs;
  float unit;
  float* out;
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
void transpose_square(int8_t* to, const ByteRows& matrix, int64_t top, int64_t left) {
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
  for (int64_t i = 0; i < 16; ++i) _mm_storeu_si128(reinterpret_cast<__m128i*>(to + i * strip_cols), rows[i]);
}

// The sizes of the multiples sum to about 2^15, so that their products with 16-bit weights sum to less than 2^31.
SparseRow list_terms(const Product::Row& row, int64_t cols, TermPair* pairs) {
  int64_t count = 0;
  float total = 0;
  for (int64_t first = 0; first < cols; first += 64) {
    uint64_t lanes = 0;
#pragma GCC unroll 8
    for (int64_t at = 0; at < 64; at += 8)
      lanes |= uint64_t{nonzero_lanes(row.in + first + at, cols - first - at)} << at;
    for (; lanes != 0; lanes &= lanes - 1, ++count) {
      const int64_t term = first + std::countr_zero(lanes);
      pairs[count >> 1].places[count & 1] = static_cast<int32_t>(term * strip_cols);
      total += std::abs(row.in[term]);
    }
  }
  const float unit = total / 32'000 + 1e-30F, factor = 1 / unit;
  for (int64_t i = 0; i < count; ++i) {
    const float value = row.in[static_cast<uint32_t>(pairs[i >> 1].places[i & 1]) / strip_cols];
    pairs[i >> 1].multiples[i & 1] = static_cast<int16_t>(_mm_cvtss_si32(_mm_set_ss(value * factor)));
  }
  if (count % 2 == 1) pairs[count / 2].places[1] = pairs[count / 2].multiples[1] = 0;
  return {{pairs, pairs + divide_up(count, 2)}, unit, row.out};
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

// For the strip whose first column this is. The same weights of the next strip are fetched meanwhile.
void add_terms(const Product& product, const SparseRow& row, int64_t first, const int8_t* strip, const int8_t* next) {
  const __m256 floor = _mm256_set1_ps(product.relu ? 0 : -INFINITY);
  __m256i sums[8] = {};
  for (const TermPair& pair : row.pairs) {
    const auto [one, other] = pair.places;
    __builtin_prefetch(next + one, 0, 2), __builtin_prefetch(next + other, 0, 2);
    const __m256i multiples = _mm256_set1_epi32(std::bit_cast<int32_t>(pair.multiples));
    add_pair(sums, strip + one, strip + other, multiples);
    add_pair(sums + 4, strip + one + 32, strip + other + 32, multiples);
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
    store_some(row.out + at, count,
               _mm256_max_ps(floor, _mm256_fmadd_ps(_mm256_cvtepi32_ps(sum) * row.unit, scales, bias)));
  }
}

}  // namespace
}  // namespace nmt::device::cpu
NMT_END_AVX2

namespace nmt::device::cpu {

bool is_sparse(const float* row, int64_t cols) { return has_at_most(most_terms(cols), row, cols); }

ByteColumns::ByteColumns(const ByteRows& matrix)
    : strip_bytes_(round_up(matrix.cols, 16) * strip_cols),
      bytes_(divide_up(matrix.size(), strip_cols) * strip_bytes_) {
  int8_t* to = bytes_.data();
  for (int64_t top = 0; top < matrix.size(); top += strip_cols) {
    for (int64_t left = 0; left < matrix.cols; left += 16, to += 16 * strip_cols) {
      for (int64_t i = 0; i < strip_cols; i += 16) transpose_square(to + i, matrix, top + i, left);
    }
  }
}

// A strip stays in the second-level cache while all rows pass.
void ByteColumns::multiply(const Product& product, std::span<const Product::Row> rows, Scratch& scratch) const {
  const int64_t most_pairs = std::ssize(rows) * (most_terms(product.b.cols) / 2 + 1);
  auto* room = reinterpret_cast<TermPair*>(scratch.floats(most_pairs * int64_t{sizeof(TermPair) / sizeof(float)}));
  std::vector<SparseRow> listed;
  for (const Product::Row& row : rows) room += listed.emplace_back(list_terms(row, product.b.cols, room)).pairs.size();
  for (int64_t first = product.first; first < product.end; first += strip_cols) {
    const int8_t* const strip = &bytes_[first / strip_cols * strip_bytes_];
    for (const SparseRow& row : listed)
      add_terms(product, row, first, strip, first + strip_cols < product.end ? strip + strip_bytes_ : strip);
  }
}

}  // namespace nmt::device::cpu
