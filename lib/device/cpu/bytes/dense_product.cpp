#include "device/cpu/bytes/dense_product.h"

#include <cmath>
#include <optional>

#include "device/cpu/avx2.h"

NMT_BEGIN_AVX2
namespace nmt::device::cpu {
namespace {

// A block is 8 vectors of terms, and a group is the same two bytes of each of them. The last block may be shorter.
constexpr int64_t vector = ByteRows::unit, block = 8 * vector, panel_rows = 8;
// The instruction wants one side unsigned, so this is added to each activation.
constexpr char offset = 64;

// Rounded rows lie in pairs: a cache line with their two units, and then for each block a part of either row in turn.
// A part is the bytes, and then the multiples of their 16 groups.
constexpr int64_t part_bytes = block + vector;
constexpr int64_t pair_bytes(int64_t terms) { return 64 + divide_up(terms, block) * 2 * part_bytes; }

// Sets `steps` to the least step of each group, twice over, and returns their sum. Rounding can add 8 to a group.
float find_steps(float* steps, const float* row, int64_t cols) {
  __m256 total = _mm256_setzero_ps();
  for (int64_t first = 0; first < cols; first += block, steps += vector) {
    for (int64_t lane = 0; lane < vector; lane += 8) {
      __m256 sum = _mm256_setzero_ps(), most = sum;
      for (int64_t at = first + lane; at < std::min(first + block, cols); at += vector) {
        const __m256 size = magnitude(load_some(row + at, cols - at));
        sum += size, most = _mm256_max_ps(most, size);
      }
      constexpr int neighbours = 0xB1;
      sum += _mm256_permute_ps(sum, neighbours), most = _mm256_max_ps(most, _mm256_permute_ps(most, neighbours));
      const __m256 step = _mm256_max_ps(most * (1.0F / (offset - 1)), sum * (1.0F / 247));  // keeps NaN in this order
      _mm256_storeu_ps(steps + lane, step);
      total += step;
    }
  }
  return sum_of(total) / 2;
}

// The multiples sum to less than 2^15, so the whole sum fits 31 bits. A value that is not finite spoils the unit.
void round_row(char* pair, int64_t place, const float* row, int64_t cols, float* steps) {
  const float unit = find_steps(steps, row, cols) / 24'000 + 1e-30F;
  reinterpret_cast<float*>(pair)[place] = unit;
  char* to = pair + 64 + place * part_bytes;
  const __m256i in_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
  for (int64_t first = 0; first < cols; first += block, steps += vector, to += 2 * part_bytes) {
    __m256 factors[4];
    __m256i pairs[4];
#pragma GCC unroll 4
    for (int64_t i = 0; i < 4; ++i) {
      const __m256 multiple = _mm256_floor_ps(_mm256_loadu_ps(steps + 8 * i) * (1 / unit)) + 1;
      factors[i] = (1 / unit) / multiple;
      pairs[i] = _mm256_srli_epi64(_mm256_cvtps_epi32(multiple), 32);
    }
    const __m256i multiples =
        _mm256_packs_epi32(_mm256_packs_epi32(pairs[0], pairs[1]), _mm256_packs_epi32(pairs[2], pairs[3]));
    store_vector(to + block, _mm256_permutevar8x32_epi32(multiples, in_order));
    for (int64_t at = first; at < std::min(first + block, cols); at += vector) {
      __m256i whole[4];
#pragma GCC unroll 4
      for (int64_t i = 0; i < 4; ++i)
        whole[i] = _mm256_cvtps_epi32(load_some(row + at + 8 * i, cols - at - 8 * i) * factors[i]);
      store_vector(to + (at - first), _mm256_add_epi8(narrow_to_bytes(whole), _mm256_set1_epi8(offset)));
    }
  }
}

// Eight rows of `b`, which stay in the first-level cache while all rows of `a` pass.
struct Panel {
  const int8_t* rows[panel_rows];
  int64_t terms;
  // For each block and row, what a sum starts from: minus what the offset will add. Both wrap round alike.
  __m256i* starts;

  HWY_INLINE void find_starts() {
    __m256i* start = starts;
    for (int64_t first = 0; first < terms; first += block, start += panel_rows) {
      __m256i sums[panel_rows] = {};
      for (int64_t at = first; at < std::min(first + block, terms); at += vector) {
#pragma GCC unroll 8
        for (int c = 0; c < panel_rows; ++c)
          sums[c] =
              _mm256_sub_epi16(sums[c], _mm256_maddubs_epi16(_mm256_set1_epi8(offset), load_vector(rows[c] + at)));
      }
#pragma GCC unroll 8
      for (int c = 0; c < panel_rows; ++c) start[c] = sums[c];
    }
  }
};

// Lane i of each half of the result is the sum of that half of v[i].
HWY_INLINE __m256i fold(const __m256i (&v)[4]) {
  const __m256i low = _mm256_add_epi32(_mm256_unpacklo_epi32(v[0], v[1]), _mm256_unpackhi_epi32(v[0], v[1]));
  const __m256i high = _mm256_add_epi32(_mm256_unpacklo_epi32(v[2], v[3]), _mm256_unpackhi_epi32(v[2], v[3]));
  return _mm256_add_epi32(_mm256_unpacklo_epi64(low, high), _mm256_unpackhi_epi64(low, high));
}

// Some rows of `a` times four rows of a panel.
template <int rows>
struct Patch {
  const char* a;
  const int8_t* b[4];
  const __m256i* starts;
  int64_t first = 0;  // term of the block
  __m256i sums[rows][4];

  // In assembly, as this order is the fastest, and the compiler's own needs more registers than there are.
  HWY_INLINE void add_vector(int64_t at) {
    const __m256i upper = load_vector(a + at), lower = load_vector(a + (rows - 1) * part_bytes + at);
#pragma GCC unroll 4
    for (int c = 0; c < 4; ++c) {
      __m256i weights = load_vector(b[c] + first + at), products;
      if constexpr (rows == 1) {
        sums[0][c] = _mm256_add_epi16(sums[0][c], _mm256_maddubs_epi16(upper, weights));
      } else {
        asm("vpmaddubsw %2, %4, %3; vpmaddubsw %2, %5, %2; vpaddw %3, %0, %0; vpaddw %2, %1, %1"
            : "+x"(sums[0][c]), "+x"(sums[1][c]), "+x"(weights), "=&x"(products)
            : "x"(upper), "x"(lower));
      }
    }
  }

  // Adds the widened sums of the next block to `totals`. Without `terms`, it is a whole one.
  template <bool is_first>
  HWY_INLINE void add_block(__m256i (&totals)[rows][4], std::optional<int64_t> terms) {
#pragma GCC unroll 8
    for (int i = 0; i < 4 * rows; ++i) sums[i / 4][i % 4] = starts[i % 4];
    if (terms) {
      for (int64_t at = 0; at < *terms; at += vector) add_vector(at);
    } else {
#pragma GCC unroll 8
      for (int64_t at = 0; at < block; at += vector) add_vector(at);
    }
#pragma GCC unroll 8
    for (int i = 0; i < 4 * rows; ++i) {
      const __m256i wide = _mm256_madd_epi16(sums[i / 4][i % 4], load_vector(a + (i / 4 * part_bytes + block)));
      totals[i / 4][i % 4] = is_first ? wide : _mm256_add_epi32(totals[i / 4][i % 4], wide);
    }
    a += 2 * part_bytes, starts += panel_rows, first += block;
    asm("" : "+r"(b[0]), "+r"(b[1]), "+r"(b[2]), "+r"(b[3]));  // or they are kept in a vector
  }
};

// What turns the integer sums of a panel into results.
struct Finish {
  __m256 scales, bias, floor;
  int64_t first, count;
};

// With `is_whole`, all blocks are.
template <int rows, bool is_whole>
HWY_NOINLINE void multiply_pair(const char* a, const Panel& panel, const Product::Row* out, const Finish& finish) {
  __m256i halves[2][rows];
  for (int64_t half = 0; half < 2; ++half) {
    const int8_t* const* const b = panel.rows + 4 * half;
    Patch<rows> patch{a + 64, {b[0], b[1], b[2], b[3]}, panel.starts + 4 * half};
    const auto size_of = [](int64_t left) { return is_whole ? std::nullopt : std::optional(std::min(left, block)); };
    __m256i totals[rows][4];
    patch.template add_block<true>(totals, size_of(panel.terms));
    for (int64_t left = panel.terms - block; left > 0; left -= block)
      patch.template add_block<false>(totals, size_of(left));
#pragma GCC unroll 2
    for (int r = 0; r < rows; ++r) halves[half][r] = fold(totals[r]);
  }
#pragma GCC unroll 2
  for (int r = 0; r < rows; ++r) {
    const __m256i sums = _mm256_add_epi32(_mm256_blend_epi32(halves[0][r], halves[1][r], 0xF0),
                                          _mm256_permute2x128_si256(halves[0][r], halves[1][r], 0x21));
    const float unit = reinterpret_cast<const float*>(a)[r];
    const __m256 values = _mm256_fmadd_ps(_mm256_cvtepi32_ps(sums) * unit, finish.scales, finish.bias);
    store_some(out[r].out + finish.first, finish.count, _mm256_max_ps(finish.floor, values));  // which keeps NaN
  }
}

// The rows of `a` stay in the second-level cache while all panels pass. Each panel is fetched during the one before.
template <bool is_whole>
void multiply_rounded(const Product& product, std::span<const Product::Row> rows, const char* rounded,
                      __m256i* starts) {
  const int64_t count = std::ssize(rows), last = product.end - 1, terms = round_up(product.b.cols, vector);
  const int64_t fetched_each = round_up(divide_up(panel_rows * terms, divide_up(count, 2)), 64),
                step = pair_bytes(terms);
  for (int64_t first = product.first; first < product.end; first += panel_rows) {
    const int64_t width = product.end - first;
    Panel panel{.terms = terms, .starts = starts};
    for (int64_t c = 0; c < panel_rows; ++c) panel.rows[c] = product.b.rows[std::min(first + c, last)];
    panel.find_starts();
    const Finish finish{load_some(&product.b.scales[first], width),
                        product.bias != nullptr ? load_some(product.bias + first, width) : _mm256_setzero_ps(),
                        _mm256_set1_ps(product.relu ? 0 : -INFINITY), first, width};
    const int8_t* ahead = product.b.rows[std::min(first + panel_rows, last)];
    const char* a = rounded;
    for (int64_t r = 0; r < count; r += 2, a += step) {
      for (const int8_t* const end = ahead + fetched_each; ahead < end; ahead += 64) __builtin_prefetch(ahead, 0, 2);
      r + 1 < count ? multiply_pair<2, is_whole>(a, panel, &rows[r], finish)
                    : multiply_pair<1, false>(a, panel, &rows[r], finish);
    }
  }
}

}  // namespace
}  // namespace nmt::device::cpu
NMT_END_AVX2

namespace nmt::device::cpu {

void multiply_densely(const Product& product, std::span<const Product::Row> rows, Scratch& scratch) {
  if (rows.empty()) return;
  constexpr int64_t cached_bytes = 128 << 10;
  const int64_t cols = product.b.cols, step = pair_bytes(cols);
  const int64_t parts = divide_up(std::ssize(rows), std::max<int64_t>(2 * cached_bytes / step, 32));
  const int64_t height = round_up(divide_up(std::ssize(rows), parts), 2),
                start_floats = divide_up(cols, block) * panel_rows * 8;
  float* const room = scratch.floats(start_floats + height / 2 * step / 4);
  char* const rounded = reinterpret_cast<char*>(room + start_floats);
  for (int64_t top = 0; top < std::ssize(rows); top += height) {
    const std::span<const Product::Row> part = rows.subspan(top, std::min(height, std::ssize(rows) - top));
    for (int64_t r = 0; r < std::ssize(part); ++r) round_row(rounded + r / 2 * step, r % 2, part[r].in, cols, room);
    (cols % block == 0 ? multiply_rounded<true> : multiply_rounded<false>)(product, part, rounded,
                                                                           reinterpret_cast<__m256i*>(room));
  }
}

}  // namespace nmt::device::cpu
