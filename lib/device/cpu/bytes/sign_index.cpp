#include "device/cpu/bytes/sign_index.h"

#include <array>
#include <cmath>
#include <numbers>

#include "device/cpu/avx2.h"

NMT_BEGIN_AVX2
namespace nmt::device::cpu {
namespace {

constexpr int64_t block_rows = 32;
// Eight entries of a table add up in a byte.
constexpr float largest_entry = 31;

// From about 2,000 rows, evenly spread.
void describe_columns(const ByteRows& matrix, std::span<float> means, std::span<float> deviations) {
  const int64_t step = std::max<int64_t>(matrix.size() / 2048, 1) | 1;
  for (int64_t r = 0; r < matrix.size(); r += step) {
    for (size_t at = 0; at < means.size(); at += 8) {
      const __m256 values = load_bytes(matrix.rows[r] + at) * matrix.scales[r];
      _mm256_storeu_ps(&means[at], _mm256_loadu_ps(&means[at]) + values);
      _mm256_storeu_ps(&deviations[at], _mm256_fmadd_ps(values, values, _mm256_loadu_ps(&deviations[at])));
    }
  }
  const auto count = static_cast<float>(divide_up(matrix.size(), step));
  for (size_t at = 0; at < means.size(); ++at) {
    means[at] /= count;
    deviations[at] = std::sqrt(std::max(deviations[at] / count - means[at] * means[at], 0.0F));
  }
}

// Returns the summed sizes of the standardised row. A bit is set for a negative value.
float take_signs(uint8_t* to, const int8_t* row, float scale, std::span<const float> means, const float* inverses) {
  __m256 sizes[4] = {};
  for (size_t first = 0; first < means.size(); first += 32) {
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i, to += block_rows) {
      const size_t at = first + 8 * i;
      const __m256 centred = _mm256_fmsub_ps(load_bytes(row + at), _mm256_set1_ps(scale), _mm256_loadu_ps(&means[at]));
      *to = static_cast<uint8_t>(_mm256_movemask_ps(centred));
      sizes[i] = _mm256_fmadd_ps(magnitude(centred), _mm256_loadu_ps(inverses + at), sizes[i]);
    }
  }
  return sum_of((sizes[0] + sizes[1]) + (sizes[2] + sizes[3]));
}

// estimate = size (slope sum + intercept) + base, where `sum` adds up an entry of each table.
struct Query {
  uint8_t* tables;
  float slope, intercept, base;
  float* out;
};

// An entry is the sum of four scaled inputs with its signs, above the least such sum, in steps that all tables share.
void make_tables(Query& query, const float* scaled, int64_t cols) {
  float widest = 1e-30F, total = 0;
  for (const float* x = scaled; x < scaled + cols; x += 4) {
    const float reach = std::abs(x[0]) + std::abs(x[1]) + std::abs(x[2]) + std::abs(x[3]);
    widest = std::max(widest, reach), total += reach;
  }
  const float factor = largest_entry / (2 * widest);
  const __m256 first = _mm256_setr_ps(1, -1, 1, -1, 1, -1, 1, -1), second = _mm256_setr_ps(1, 1, -1, -1, 1, 1, -1, -1),
               third = _mm256_setr_ps(1, 1, 1, 1, -1, -1, -1, -1);
  for (int64_t at = 0; at < cols; at += 4) {
    const float* const x = scaled + at;
    const __m256 three = first * x[0] + second * x[1] + third * x[2] +
                         (std::abs(x[0]) + std::abs(x[1]) + std::abs(x[2]) + std::abs(x[3]));
    const __m256i words = _mm256_permute4x64_epi64(
        _mm256_packs_epi32(_mm256_cvtps_epi32((three + x[3]) * factor), _mm256_cvtps_epi32((three - x[3]) * factor)),
        0xD8);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(query.tables + 4 * at),
                     _mm_packus_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1)));
  }
  query.slope = 1 / factor, query.intercept = -total;
}

HWY_INLINE __m256i look_up(const uint8_t* table, __m256i nibbles) {
  return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(table))),
                             nibbles);
}

// The even bytes of a block are its first 16 rows. A sum of whole words holds them, and 256 times the odd ones.
template <int rows>
HWY_NOINLINE void scan(const Product& product, const Query* __restrict queries, const uint8_t* signs, int64_t cols,
                       const float* sizes) {
  const __m256i nibble = _mm256_set1_epi8(15);
  const int64_t table_bytes = 4 * cols;
  for (int64_t first = 0; first < product.end; first += block_rows) {
    __m256i words[rows] = {}, odd[rows] = {};
    for (const uint8_t* table = queries->tables; table < queries->tables + table_bytes;
         table += 128, signs += 4 * block_rows) {
      __builtin_prefetch(signs + 1024), __builtin_prefetch(signs + 1088);
      __m256i sums[rows];
#pragma GCC unroll 4
      for (int64_t i = 0; i < 4; ++i) {
        const __m256i bits = load_vector(signs + i * block_rows);
        const __m256i low = bits & nibble, high = _mm256_srli_epi16(bits, 4) & nibble;
#pragma GCC unroll 4
        for (int r = 0; r < rows; ++r) {
          const uint8_t* const own = table + r * table_bytes + 32 * i;
          sums[r] = i == 0 ? look_up(own, low) : _mm256_add_epi8(sums[r], look_up(own, low));
          sums[r] = _mm256_add_epi8(sums[r], look_up(own + 16, high));
          asm("" : "+x"(sums[r]));  // or the sums are reordered into trees, which need more registers than there are
        }
      }
#pragma GCC unroll 4
      for (int r = 0; r < rows; ++r)
        words[r] = _mm256_add_epi16(words[r], sums[r]),
        odd[r] = _mm256_add_epi16(odd[r], _mm256_srli_epi16(sums[r], 8));
    }
    alignas(32) uint16_t totals[rows][block_rows];
#pragma GCC unroll 4
    for (int r = 0; r < rows; ++r) {
      store_vector(totals[r], _mm256_sub_epi16(words[r], _mm256_slli_epi16(odd[r], 8)));
      store_vector(totals[r] + block_rows / 2, odd[r]);
    }
#pragma GCC unroll 4
    for (int64_t at = first; at < first + block_rows; at += 8) {
      const int64_t count = product.end - at;
      const __m256 size = load_some(sizes + at, count);
      const __m256 bias = product.bias != nullptr ? load_some(product.bias + at, count) : _mm256_setzero_ps();
#pragma GCC unroll 4
      for (int r = 0; r < rows; ++r) {
        const Query& query = queries[r];
        const __m128i eight = _mm_load_si128(reinterpret_cast<const __m128i*>(totals[r] + (at - first)));
        const __m256 sum = _mm256_fmadd_ps(_mm256_cvtepi32_ps(_mm256_cvtepu16_epi32(eight)),
                                           _mm256_set1_ps(query.slope), _mm256_set1_ps(query.intercept));
        store_some(query.out + at, count, _mm256_fmadd_ps(sum, size, bias + query.base));
      }
    }
  }
}

// Sets `scaled` to the input times the deviations, and returns the input times the means.
float standardise(float* scaled, const float* in, int64_t cols, std::span<const float> means, const float* deviations) {
  __m256 base = _mm256_setzero_ps();
  for (int64_t at = 0; at < std::ssize(means); at += 8) {
    const __m256 x = load_some(in + at, cols - at);
    base = _mm256_fmadd_ps(x, _mm256_loadu_ps(&means[at]), base);
    _mm256_storeu_ps(scaled + at, x * _mm256_loadu_ps(deviations + at));
  }
  return sum_of(base);
}

}  // namespace
}  // namespace nmt::device::cpu
NMT_END_AVX2

namespace nmt::device::cpu {

// The signs of normal values explain 2 / pi of them. The input points towards a likely token's row, and so towards the
// rest of that as well, for which its size is raised.
SignIndex::SignIndex(const ByteRows& matrix)
    : cols_(round_up(matrix.cols, ByteRows::unit)),
      means_(cols_),
      deviations_(cols_),
      sizes_(matrix.size()),
      signs_(round_up(matrix.size(), block_rows) * cols_ / 8) {
  describe_columns(matrix, means_, deviations_);
  std::vector<float> inverses;
  for (const float deviation : deviations_) inverses.push_back(deviation > 0 ? 1 / deviation : 0);
  const float factor = std::numbers::pi_v<float> / 2 / static_cast<float>(matrix.cols);
  for (int64_t r = 0; r < matrix.size(); ++r) {
    uint8_t* const own =
        &signs_[r / block_rows * block_rows * cols_ / 8 + r % (block_rows / 2) * 2 + r % block_rows / (block_rows / 2)];
    sizes_[r] = factor * take_signs(own, matrix.rows[r], matrix.scales[r], means_, inverses.data());
  }
}

void SignIndex::estimate(const Product& product, std::span<const Product::Row> rows, float shift,
                         Scratch& scratch) const {
  float* const scaled = scratch.floats((1 + most_rows) * cols_);
  Query queries[most_rows];
  for (int64_t r = 0; r < std::ssize(rows); ++r) {
    queries[r] = {.tables = reinterpret_cast<uint8_t*>(scaled + (1 + r) * cols_),
                  .base = shift + standardise(scaled, rows[r].in, product.b.cols, means_, deviations_.data()),
                  .out = rows[r].out};
    make_tables(queries[r], scaled, cols_);
  }
  constexpr std::array scans{scan<1>, scan<2>, scan<3>, scan<4>};
  scans.at(rows.size() - 1)(product, queries, signs_.data(), cols_, sizes_.data());
}

}  // namespace nmt::device::cpu
