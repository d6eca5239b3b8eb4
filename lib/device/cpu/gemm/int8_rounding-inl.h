// Rounds the operands of int8_gemm.h to bytes, and lays them out for its kernel.
#include "device/cpu/gemm/packed.h"
#include "device/cpu/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nmt::device::cpu::HWY_NAMESPACE {

using IntVec = hn::Vec<Ints>;

// A word holds 4 successive terms, and a unit 16. Lines are rows of a or columns of b.
//   A group of a:  the steps of its 16 lines, their zeros, and for each unit the 4 words of each line in turn.
//   A panel of b:  the steps of its lines, the sums of their bytes, and for each word that of each line in turn.
constexpr int64_t unit = 16, group = 16, longest_run = 512;
constexpr int64_t panel_vectors = lanes == 16 ? 4 : 2, panel_cols = panel_vectors * lanes;
constexpr int64_t words_for(int64_t lines, int64_t terms) { return lines * (2 + round_up(terms, unit) / 4); }

// The least and the largest value of each lane, 0 included. Their bits are compared, so that NaN wins.
struct Extremes {
  IntVec above = hn::Zero(Ints());
  WordVec below = splat_word(0x80000000);

  HWY_INLINE Extremes() {}  // NOLINT(modernize-use-equals-default): a default one would lack the instruction set.
  HWY_INLINE void add(Vec x) {
    above = hn::Max(above, hn::BitCast(Ints(), x));
    below = hn::Max(below, hn::BitCast(Words(), x));
  }
};

enum class Span { about_zero, signed_bytes, unsigned_bytes };

// For each of some lines: value = step (byte - zero). A value that is not finite makes its step not finite.
struct Grids {
  alignas(64) float steps[tile_col_step], zeros[tile_col_step], factors[tile_col_step];
  alignas(64) uint32_t seeds[tile_col_step];

  HWY_INLINE void fit(int64_t at, const Extremes& extremes, Span span) {
    const Vec above = hn::BitCast(Floats(), extremes.above), below = hn::Abs(hn::BitCast(Floats(), extremes.below));
    const Vec most = hn::BitCast(Floats(), hn::Max(extremes.above, hn::BitCast(Ints(), below)));
    const Vec range = (span == Span::about_zero ? most : above + below) + splat(1e-30F);
    const Vec count = splat(span == Span::about_zero ? 127 : 253), factor = count / range;
    store(steps + at, range / count);
    store(factors + at, factor);
    // It leaves room at both ends for a value that is rounded away from 0.
    const Vec zero = hn::Round(hn::MulAdd(below, factor, splat(0.55F))) - splat(span == Span::signed_bytes ? 128 : 0);
    store(zeros + at, span == Span::about_zero ? hn::Zero(Floats()) : zero);
    const WordVec bits = hn::BitCast(Words(), above) + extremes.below * splat_word(dropout_factor_a);
    hn::Store(hn::Xor(bits, hn::ShiftRight<15>(bits)) * splat_word(dropout_factor_b), Words(), seeds + at);
  }
};

// Adding this rounds to a whole number, and leaves that in the low bits.
constexpr float rounder = 12582912;

// The lowest byte of each lane is the result. `offset` is the zero plus `rounder`.
template <bool at_random>
HWY_INLINE WordVec round_to_byte(Vec x, Vec factor, Vec offset, WordVec turn) {
  if (!at_random) return hn::BitCast(Words(), hn::MulAdd(x, factor, offset));
  const Vec fraction = hn::ConvertTo(Floats(), hn::BitCast(Ints(), turn)) * splat(0x1.fffffp-33F);
  return hn::BitCast(Words(), hn::MulAdd(x, factor, fraction) + offset);
}

HWY_INLINE void store_bytes(uint8_t* to, WordVec v) {
#if HWY_TARGET == HWY_AVX3
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm512_cvtepi32_epi8(v.raw));
#else
  const hn::Rebind<uint8_t, Floats> bytes;
  hn::StoreU(hn::TruncateTo(bytes, v), bytes, to);
#endif
}

// Of at most one group of rows.
inline HWY_NOINLINE void fit_rows(Grids& grids, const Tensor& rows, Span span) {
  alignas(64) int32_t above[group] = {};
  alignas(64) uint32_t below[group] = {};
  for (int64_t r = 0; r < rows.rows; ++r) {
    const float* const row = rows.row<float>(r);
    Extremes extremes;
    for_vectors(0, rows.cols, [&](auto part) NMT_INLINE { extremes.add(part.get(row)); });
    above[r] = hn::GetLane(hn::MaxOfLanes(Ints(), extremes.above));
    below[r] = hn::GetLane(hn::MaxOfLanes(Words(), extremes.below));
  }
  for (int64_t at = 0; at < group; at += lanes) {
    Extremes extremes;
    extremes.above = hn::Load(Ints(), above + at);
    extremes.below = hn::Load(Words(), below + at);
    grids.fit(at, extremes, span);
  }
}

// The bytes of row r and unit u go `r row_words + u unit_words` words after `to`.
template <bool at_random>
HWY_NOINLINE void round_rows(float* to, int64_t row_words, int64_t unit_words, const Tensor& rows, const Grids& grids) {
  for (int64_t r = 0; r < rows.rows; ++r) {
    const float* const row = rows.row<float>(r);
    auto* const bytes = reinterpret_cast<uint8_t*>(to + r * row_words);
    const Vec factor = splat(grids.factors[r]), offset = splat(grids.zeros[r] + rounder);
    WordVec turn = splat_word(grids.seeds[r]) + hn::Iota(Words(), 0) * splat_word(golden);
    for_vectors(0, rows.cols, [&](auto part) NMT_INLINE {
      const auto at = static_cast<uint64_t>(part.at);
      store_bytes(bytes + at / unit * 4 * unit_words + at % unit,
                  round_to_byte<at_random>(part.get(row), factor, offset, turn));
      turn += splat_word(static_cast<uint32_t>(lanes * golden));
    });
  }
}

// Copies a strip to `room`, where zeros fill it up to tile_col_step columns and whole units, and fits its columns.
// Rows that lie a power of two apart would not stay in the cache for a second reading.
inline HWY_NOINLINE void fit_columns(Grids& grids, float* room, const Tensor& strip, Span span) {
  constexpr int64_t vectors = tile_col_step / lanes;
  const int64_t terms = strip.rows, stride = strip.stride;
  const bool whole = strip.cols == tile_col_step;
  const int64_t filled = whole ? terms : 0;
  std::fill(room + filled * tile_col_step, room + round_up(terms, unit) * tile_col_step, 0.0F);
  for (int64_t k = filled; k < terms; ++k) std::copy_n(strip.row<float>(k), strip.cols, room + k * tile_col_step);
  Extremes extremes[vectors];
  const float* from = whole ? strip.row<float>(0) : room;
  for (int64_t k = 0; k < terms; ++k, from += whole ? stride : tile_col_step) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < vectors; ++i) {
      if (i * lanes % 16 == 0) __builtin_prefetch(from + 16 * stride + i * lanes, 0, 2);
      const Vec x = load(from + i * lanes);
      extremes[i].add(x);
      store(room + k * tile_col_step + i * lanes, x);
    }
  }
#pragma GCC unroll 8
  for (int64_t i = 0; i < vectors; ++i) grids.fit(i * lanes, extremes[i], span);
}

// The words of one vector of columns and one unit, from what fit_columns() has left in its room.
template <bool at_random>
HWY_INLINE void round_unit(WordVec (&words)[4], const float* room, int64_t first, int64_t col, const Grids& grids) {
  const Vec factor = load(grids.factors + col), offset = load(grids.zeros + col) + splat(rounder);
  WordVec turn = hn::Load(Words(), grids.seeds + col) + splat_word(static_cast<uint32_t>(first) * golden);
  const float* from = room + first * tile_col_step + col;
  const auto next = [&]() NMT_INLINE {
    const WordVec rounded = round_to_byte<at_random>(load(from), factor, offset, turn);
    from += tile_col_step;
    turn += splat_word(golden);
    return rounded;
  };
#pragma GCC unroll 4
  for (WordVec& word : words) {
    word = hn::And(next(), splat_word(0xFF));
    word = hn::OrAnd(word, hn::ShiftLeft<8>(next()), splat_word(0xFF00));
    word = hn::OrAnd(word, hn::ShiftLeft<16>(next()), splat_word(0xFF0000));
    word = hn::Or(word, hn::ShiftLeft<24>(next()));
  }
}

HWY_INLINE void write_group_header(float* to, const Grids& grids, int64_t first) {
  std::memcpy(to, grids.steps + first, group * sizeof(float));
  std::memcpy(to + group, grids.zeros + first, group * sizeof(float));
}

// Makes one group of `rows`.
template <bool at_random>
HWY_INLINE void group_of_rows(float* to, const Tensor& rows, Span span) {
  Grids grids;
  fit_rows(grids, rows, span);
  write_group_header(to, grids, 0);
  round_rows<at_random>(to + 2 * group, 4, 4 * group, rows, grids);
}

// Makes the groups of the columns of `strip`.
template <bool at_random>
HWY_NOINLINE void groups_of_columns(float* to, const Tensor& strip, Span span, float* room) {
  const int64_t group_words = words_for(group, strip.rows), cols = round_up(strip.cols, group);
  Grids grids;
  fit_columns(grids, room, strip, span);
  for (int64_t col = 0; col < cols; col += group) write_group_header(to + col / group * group_words, grids, col);
  for (int64_t first = 0; first < strip.rows; first += unit) {
    for (uint64_t col = 0; col < static_cast<uint64_t>(cols); col += lanes) {
      WordVec words[4];
      round_unit<at_random>(words, room, first, static_cast<int64_t>(col), grids);
      float* const place = to + col / group * group_words + 2 * group + first / 4 * group + col % group * 4;
      hn::StoreInterleaved4(words[0], words[1], words[2], words[3], Words(), reinterpret_cast<uint32_t*>(place));
    }
  }
}

// Makes the panels of the columns of `strip`, but for their sums.
inline HWY_NOINLINE void panels_of_columns(float* to, const Tensor& strip, float* room) {
  const int64_t panel_words = words_for(panel_cols, strip.rows);
  const auto start_of = [&](uint64_t col) { return to + col / panel_cols * panel_words + col % panel_cols; };
  Grids grids;
  fit_columns(grids, room, strip, Span::about_zero);
  for (int64_t col = 0; col < tile_col_step; col += lanes) store(start_of(col), load(grids.steps + col));
  for (int64_t first = 0; first < strip.rows; first += unit) {
    for (int64_t col = 0; col < tile_col_step; col += lanes) {
      WordVec words[4];
      round_unit<false>(words, room, first, col, grids);
#pragma GCC unroll 4
      for (int64_t i = 0; i < 4; ++i)
        store(start_of(col) + (2 + first / 4 + i) * panel_cols, hn::BitCast(Floats(), words[i]));
    }
  }
}

// Likewise for the rows of `rows`, in all runs.
inline HWY_NOINLINE void panels_of_rows(const Packed& to, const Tensor& rows) {
  constexpr int64_t row_words = longest_run / 4, lines = std::min(group, panel_cols);
  alignas(64) float along[group * row_words];
  for (int64_t top = 0; top < tile_col_step; top += group) {
    const Tensor some = rows.row_range(std::min(top, rows.rows), std::clamp<int64_t>(rows.rows - top, 0, group));
    Grids grids;
    fit_rows(grids, some, Span::about_zero);
    for (int64_t first = 0; first < rows.cols; first += to.run) {
      const int64_t terms = std::min(to.run, rows.cols - first), words = round_up(terms, unit) / 4;
      if (some.rows < group || terms % unit != 0) std::memset(along, 0, sizeof along);
      round_rows<false>(along, row_words, 4, some.col_range(first, terms), grids);
      for (int64_t line = 0; line < group; line += lines) {
        const int64_t col = top + line;
        float* const start =
            to.from(first, 0).words + col / panel_cols * words_for(panel_cols, terms) + col % panel_cols;
        std::memcpy(start, grids.steps + line, lines * sizeof(float));
        transpose({start + 2 * panel_cols, panel_cols}, {along + line * row_words, row_words}, lines, words);
      }
    }
  }
}

}  // namespace nmt::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
