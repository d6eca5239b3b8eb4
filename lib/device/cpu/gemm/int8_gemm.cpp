#include "device/cpu/gemm/int8_gemm.h"

#define HWY_TARGET_INCLUDE "device/cpu/gemm/int8_gemm.cpp"
#include "device/cpu/targets.h"

#include "device/cpu/gemm/int8_rounding-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nmt::device::cpu::HWY_NAMESPACE {

// Adds to each lane of `sum` the four products of its bytes. Those of `b` are from -127 to 127. Those of `a` are
// unsigned with VNNI, and else signed: then `b` takes their signs, and two products cannot saturate 16 bits.
template <bool vnni>
HWY_INLINE void add_products(IntVec& sum, IntVec a, IntVec b) {
#if HWY_TARGET == HWY_AVX3
  if (vnni) {
    // In assembly, as the kernels are not compiled once more for this one instruction.
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return;
  }
  const __m512i signed_b = _mm512_mask_sub_epi8(b.raw, _mm512_movepi8_mask(a.raw), _mm512_setzero_si512(), b.raw);
  sum += IntVec{_mm512_madd_epi16(_mm512_maddubs_epi16(_mm512_abs_epi8(a.raw), signed_b), _mm512_set1_epi16(1))};
  asm("" : "+v"(sum.raw));  // or the compiler reorders the sums into trees, which need more registers than there are
#else
  for (int shift = 0; shift < 32; shift += 8)
    sum += hn::ShiftRight<24>(hn::ShiftLeftSame(a, shift)) * hn::ShiftRight<24>(hn::ShiftLeftSame(b, shift));
#endif
}

HWY_INLINE IntVec load_words(const float* from) { return hn::BitCast(Ints(), load(from)); }

constexpr int patch_rows = lanes == 16 ? 6 : 4;

// A term at which some rows of a patch lie beyond their steps, and by how much.
struct Outlier {
  int32_t term;
  float excess[patch_rows];
};

// Cache lines to fetch meanwhile: for each unit `count` of them, `pitch` apart.
struct Ahead {
  const float* from;
  int64_t count, pitch, unit_step;

  HWY_INLINE void fetch_some() {
    for (int64_t i = 0; i < count; ++i) __builtin_prefetch(from + i * pitch, 0, 2);
    from += unit_step;
  }
};

// A few rows of a group, times a panel.
struct Patch {
  const float *a_steps, *a_words, *b;
  int64_t units;
  std::span<const Outlier> outliers;
  float* out;
  int64_t out_stride;
  const float* addend;  // null, `out` itself, or with stride 0 the bias
  int64_t addend_stride;
  bool relu;
  const float* next_out;  // that of a later patch
  Ahead next_a, next_b;
};

template <int rows>
HWY_INLINE void finish_patch(const Patch& patch, const IntVec (&sums)[rows][panel_vectors]) {
  Vec totals[rows][panel_vectors];
#pragma GCC unroll 24
  for (int i = 0; i < rows * panel_vectors; ++i) {
    const int r = i / panel_vectors, c = i % panel_vectors;
    const Vec zero = splat(patch.a_steps[group + r]), byte_sums = load(patch.b + panel_cols + c * lanes);
    totals[r][c] = hn::NegMulAdd(zero, byte_sums, hn::ConvertTo(Floats(), sums[r][c])) * splat(patch.a_steps[r]);
  }
  for (const Outlier& outlier : patch.outliers) {
    const float* const words = patch.b + (2 + outlier.term / 4) * panel_cols;
#pragma GCC unroll 4
    for (int c = 0; c < panel_vectors; ++c) {
      const IntVec raised = hn::ShiftLeftSame(load_words(words + c * lanes), 24 - 8 * (outlier.term & 3));
      const Vec weight = hn::ConvertTo(Floats(), hn::ShiftRight<24>(raised));
#pragma GCC unroll 6
      for (int r = 0; r < rows; ++r) totals[r][c] = hn::MulAdd(splat(outlier.excess[r]), weight, totals[r][c]);
    }
  }
  alignas(64) static constexpr float nothing[panel_cols] = {};
  const float *const addend = patch.addend ? patch.addend : nothing, *const b_steps = patch.b;
  const int64_t addend_stride = patch.addend ? patch.addend_stride : 0, out_stride = patch.out_stride;
  float* const out = patch.out;
  const Vec floor = splat(patch.relu ? 0 : minus_infinity);
#pragma GCC unroll 24
  for (int i = 0; i < rows * panel_vectors; ++i) {
    const int r = i / panel_vectors, c = i % panel_vectors;
    const Vec sum = hn::MulAdd(totals[r][c], load(b_steps + c * lanes), load(addend + r * addend_stride + c * lanes));
#if HWY_TARGET == HWY_AVX3
    store(out + r * out_stride + c * lanes, hn::Max(floor, sum));  // which keeps NaN in this order
#else
    store(out + r * out_stride + c * lanes, hn::IfThenElse(sum < floor, floor, sum));
#endif
  }
}

template <int rows, bool vnni>
HWY_NOINLINE void multiply_patch(const Patch& patch) {
  IntVec sums[rows][panel_vectors];
#pragma GCC unroll 24
  for (int i = 0; i < rows * panel_vectors; ++i) sums[i / panel_vectors][i % panel_vectors] = hn::Zero(Ints());
  const float *a = patch.a_words, *b = patch.b + 2 * panel_cols;
  const float* out = patch.next_out;
  Ahead next_a = patch.next_a, next_b = patch.next_b;
  for (int64_t index = 0; index < patch.units; ++index, a += 4 * group, b += 4 * panel_cols) {
    if (index < patch_rows) {
#pragma GCC unroll 4
      for (int64_t at = 0; at < panel_cols; at += 16) __builtin_prefetch(out + at, 0, 2);
      out += patch.out_stride;
    }
    next_a.fetch_some();
    next_b.fetch_some();
#pragma GCC unroll 4
    for (int word = 0; word < 4; ++word) {
      IntVec columns[panel_vectors];
#pragma GCC unroll 4
      for (int c = 0; c < panel_vectors; ++c) columns[c] = load_words(b + word * panel_cols + c * lanes);
#pragma GCC unroll 6
      for (int r = 0; r < rows; ++r) {
        int32_t bytes = 0;
        std::memcpy(&bytes, a + 4 * r + word, sizeof bytes);
        const IntVec row = hn::Set(Ints(), bytes);
#pragma GCC unroll 4
        for (int c = 0; c < panel_vectors; ++c) add_products<vnni>(sums[r][c], row, columns[c]);
      }
    }
  }
  finish_patch<rows>(patch, sums);
}

template <bool vnni, int most = patch_rows>
HWY_INLINE void multiply_rows(const Patch& patch, int64_t rows) {
  if (rows == most) return multiply_patch<most, vnni>(patch);
  if constexpr (most > 1) multiply_rows<vnni, most - 1>(patch, rows);
}

// A patch that overhangs the result goes through a whole one of its own.
template <bool vnni>
HWY_NOINLINE void multiply_edge(const Patch& patch, int64_t rows, int64_t cols) {
  float whole[patch_rows * panel_cols] = {};
  for (int64_t r = 0; patch.addend && r < rows; ++r)
    std::copy_n(patch.addend + r * patch.addend_stride, cols, whole + r * panel_cols);
  Patch own = patch;
  own.addend = own.out = whole;
  own.addend_stride = own.out_stride = panel_cols;
  multiply_rows<vnni>(own, rows);
  for (int64_t r = 0; r < rows; ++r) std::copy_n(whole + r * panel_cols, cols, patch.out + r * patch.out_stride);
}

// One run of some rows of `a`, rounded. It stays in the second-level cache while all panels of the run pass.
template <bool vnni>
class Block {
 public:
  static constexpr int64_t most_rows = 2 * tile_col_step;

  HWY_INLINE explicit Block(Scratch& scratch) {
    constexpr int64_t outlier_words = most_patches * longest_run * sizeof(Outlier) / sizeof(float);
    room_ = scratch.floats(longest_run * tile_col_step + words_for(most_rows, longest_run) + outlier_words);
    groups_ = room_ + longest_run * tile_col_step;
    outliers_ = reinterpret_cast<Outlier*>(groups_ + words_for(most_rows, longest_run));
  }

  // `part` is as it lies in `a`.
  HWY_NOINLINE void round(const Tensor& part, bool transposed, Operand holds) {
    constexpr Span span = vnni ? Span::unsigned_bytes : Span::signed_bytes;
    const int64_t rows = transposed ? part.cols : part.rows;
    const bool at_random = holds == Operand::gradients;
    terms_ = transposed ? part.rows : part.cols;
    patch_count_ = 0;
    free_outlier_ = outliers_;
    for (int64_t top = 0; top < rows; top += group) {
      float* const to = groups_ + words_for(top, terms_);
      const int64_t count = std::min(group, rows - top), first_patch = patch_count_;
      for (int64_t done = 0, left = divide_up(count, patch_rows); left > 0; --left) {
        patches_[patch_count_] = {top + done, divide_up(count - done, left), to + done, to + 2 * group + 4 * done, {}};
        done += patches_[patch_count_++].count;
      }
      if (!transposed) {
        const Tensor own = part.row_range(top, count);
        const Tensor kept = holds == Operand::output_states ? take_outliers(own, first_patch) : own;
        at_random ? group_of_rows<true>(to, kept, span) : group_of_rows<false>(to, kept, span);
      } else if (top % tile_col_step == 0) {
        const Tensor strip = part.col_range(top, std::min(tile_col_step, rows - top));
        at_random ? groups_of_columns<true>(to, strip, span, room_) : groups_of_columns<false>(to, strip, span, room_);
      }
    }
  }

  // out = relu?(this b + addend). Meanwhile it fetches `next`, the part of `a` that will be rounded next.
  HWY_NOINLINE void multiply(const Tensor& out, const Packed& b, const Tensor& addend, bool relu, const Tensor& next,
                             bool transposed) const {
    const int64_t units = divide_up(terms_, unit), panel_words = words_for(panel_cols, terms_);
    const int64_t unit_lines = divide_up(4 * panel_cols, 16), b_lines = divide_up(unit_lines, patch_count_);
    const int64_t a_lines = std::min<int64_t>(divide_up(out.rows, patch_count_ * divide_up(out.cols, panel_cols)), 4);
    const auto panel_at = [&](uint64_t col) {
      return b.words + col / tile_col_step * b.strip_words + col % tile_col_step / panel_cols * panel_words;
    };
    Patch patch{.units = units, .out_stride = out.stride, .addend_stride = addend.stride, .relu = relu};
    int64_t next_row = 0, next_col = 0;
    for (int64_t left = 0; left < out.cols; left += panel_cols) {
      patch.b = panel_at(left);
      const float* const next_panel = panel_at(left + panel_cols);
      for (int64_t i = 0; i < patch_count_; ++i) {
        const Rows& rows = patches_[i];
        patch.a_steps = rows.steps, patch.a_words = rows.words, patch.outliers = rows.outliers;
        patch.out = out.row<float>(rows.top) + left;
        patch.addend = addend ? addend.row<float>(rows.top) + left : nullptr;
        const bool wraps = i + 2 >= patch_count_;
        const int64_t later = wraps ? std::min(i + 2 - patch_count_, patch_count_ - 1) : i + 2;
        patch.next_out = out.row<float>(patches_[later].top) + left + (wraps ? panel_cols : 0);
        patch.next_b = {next_panel + i * b_lines * units * 16, i * b_lines < unit_lines ? b_lines : 0, 16,
                        16 * b_lines};
        const float* const a = next.row<float>(next_row) + next_col;
        if (transposed) {
          patch.next_a = {a, next_row < next.rows ? a_lines : 0, 16, next.stride};
          if ((next_col += 16 * a_lines) >= next.cols) next_col = 0, next_row += units;
        } else {
          patch.next_a = {a, next_row < next.rows ? a_lines : 0, next.stride, 16};
          next_row += a_lines;
        }
        left + panel_cols <= out.cols ? multiply_rows<vnni>(patch, rows.count)
                                      : multiply_edge<vnni>(patch, rows.count, out.cols - left);
      }
    }
  }

 private:
  static constexpr int64_t most_patches = most_rows / group * divide_up(group, patch_rows);

  // Those of a patch.
  struct Rows {
    int64_t top, count;
    const float *steps, *words;
    std::span<const Outlier> outliers;
  };

  // In T5 a few values of a row are a hundred times the others, which would leave those two or three steps. So this
  // returns a group of rows cut off at several times their mean size, and lists what it has cut for each patch.
  HWY_NOINLINE Tensor take_outliers(const Tensor& rows, int64_t first_patch) {
    const Tensor kept = Tensor::dense(room_, DType::f32, rows.rows, rows.cols);
    bool cut[group];
    for (int64_t r = 0; r < rows.rows; ++r) {
      const float* const row = rows.row<float>(r);
      Vec total = zeros(), most = zeros();
      for_vectors(0, rows.cols, [&](auto part) NMT_INLINE {
        total += hn::Abs(part.get(row));
        most = hn::Max(most, hn::Abs(part.get(row)));
      });
      const float limit = 7 * sum_of(total) / static_cast<float>(rows.cols);
      cut[r] = max_of(most) > limit;
      std::copy_n(row, rows.cols, kept.row<float>(r));
      for (int64_t k = 0; cut[r] && k < rows.cols; ++k) kept.row<float>(r)[k] = std::clamp(row[k], -limit, limit);
    }
    for (Rows& patch : std::span(patches_ + first_patch, patches_ + patch_count_)) {
      const int64_t top = patch.top % group;
      if (std::count(cut + top, cut + top + patch.count, true) == 0) continue;
      Outlier* const first = free_outlier_;
      for (int32_t k = 0; k < rows.cols; ++k) {
        Outlier& outlier = *free_outlier_;
        bool any = false;
        for (int64_t r = 0; r < patch.count; ++r)
          any |= (outlier.excess[r] = rows.row<float>(top + r)[k] - kept.row<float>(top + r)[k]) != 0;
        outlier.term = k;
        free_outlier_ += any ? 1 : 0;
      }
      patch.outliers = {first, free_outlier_};
    }
    return kept;
  }

  float *room_, *groups_;
  Outlier *outliers_, *free_outlier_ = nullptr;
  int64_t terms_ = 0, patch_count_ = 0;
  Rows patches_[most_patches];
};

template <bool vnni>
void multiply_int8(const Gemm& op, const Packed& b, Scratch& scratch) {
  const int64_t depth = depth_of(op), rows = op.out.rows;
  const int64_t height = op.transpose_a ? Block<vnni>::most_rows : part_size(rows, Block<vnni>::most_rows);
  const auto part_at = [&](int64_t top, int64_t first) {
    if (first >= depth) top += height, first = 0;
    if (top >= rows) return op.a.row_range(0, 0);
    const int64_t count = std::min(height, rows - top), terms = std::min(b.run, depth - first);
    return op.transpose_a ? op.a.row_range(first, terms).col_range(top, count)
                          : op.a.row_range(top, count).col_range(first, terms);
  };
  const Tensor bias = op.bias ? Tensor{op.bias.data, DType::f32, 1, op.bias.cols, 0} : Tensor{};
  Block<vnni> block(scratch);
  for (int64_t top = 0; top < rows; top += height) {
    const Tensor out = op.out.row_range(top, std::min(height, rows - top));
    for (int64_t first = 0; first < depth; first += b.run) {
      block.round(part_at(top, first), op.transpose_a, op.a_holds);
      block.multiply(out, b.from(first, 0), first > 0 || op.accumulate ? out : bias, op.relu && first + b.run >= depth,
                     part_at(top, first + b.run), op.transpose_a);
    }
  }
}

template <bool vnni>
void pack_int8(const Packed& to, const Tensor& b, bool transposed, Scratch& scratch) {
  transposed ? panels_of_rows(to, b) : panels_of_columns(to.words, b, scratch.floats(longest_run * tile_col_step));
  const int64_t depth = transposed ? b.cols : b.rows;
  for (int64_t first = 0; first < depth; first += to.run) {
    const int64_t panel_words = words_for(panel_cols, std::min(to.run, depth - first));
    for (int64_t index = 0; index < tile_col_step / panel_cols; ++index) {
      float* const panel = to.from(first, 0).words + index * panel_words;
      IntVec sums[panel_vectors];
      for (IntVec& sum : sums) sum = hn::Zero(Ints());
      for (int64_t at = 2 * panel_cols; at < panel_words; at += panel_cols) {
#pragma GCC unroll 4
        for (int c = 0; c < panel_vectors; ++c)
          add_products<vnni>(sums[c], hn::Set(Ints(), 0x01010101), load_words(panel + at + c * lanes));
      }
#pragma GCC unroll 4
      for (int c = 0; c < panel_vectors; ++c) store(panel + panel_cols + c * lanes, hn::ConvertTo(Floats(), sums[c]));
    }
  }
}

int64_t int8_run(int64_t depth) { return part_size(depth, longest_run); }
int64_t int8_strip_words(int64_t run) { return words_for(tile_col_step, run); }

void choose_int8_kernels(IntegerKind& kind, bool vnni) {
  constexpr bool may_have_vnni = HWY_TARGET == HWY_AVX3;
  kind = {int8_run, int8_run, int8_strip_words, pack_int8<false>, multiply_int8<false>};
  if (vnni) kind = {int8_run, int8_run, int8_strip_words, pack_int8<may_have_vnni>, multiply_int8<may_have_vnni>};
}

}  // namespace nmt::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nmt::device::cpu {

HWY_EXPORT(choose_int8_kernels);

IntegerKind int8_gemm(bool vnni) {
  IntegerKind kind{};
  HWY_DYNAMIC_DISPATCH(choose_int8_kernels)(kind, vnni);
  return kind;
}

}  // namespace nmt::device::cpu
#endif
