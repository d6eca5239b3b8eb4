#include "device/cpu/gemm/multiplier.h"

#include "device/cpu/gemm/diagonals.h"
#include "device/cpu/gemm/int16_gemm.h"
#include "device/cpu/gemm/int8_gemm.h"
#include "device/cpu/kernels.h"
#include "device/processor.h"

namespace nmt::device::cpu {
namespace {

// It has no memory yet.
Packed layout_for(const IntegerKind& kind, int64_t depth, int64_t cols) {
  const int64_t run = kind.run_for(depth), strip_words = kind.strip_words(run);
  return {nullptr, run, strip_words, divide_up(cols, tile_col_step) * strip_words};
}

int64_t words_of(const Packed& packed, int64_t depth) { return divide_up(depth, packed.run) * packed.run_words; }

Split split_of(const Gemm& op, int64_t depth_step, int threads) {
  const bool is_plain_sum = op.out.type == DType::f32 && op.transpose_a && !op.bias && !op.relu;
  return split_gemm({op.out.rows, op.out.cols, depth_of(op), is_plain_sum ? depth_step : 0}, threads);
}

// A part is a strip: of one run, or of all if `b` is transposed.
void pack_parts(const IntegerKind& kind, const Packed& to, const Tensor& b, bool transposed, const Share& parts) {
  const int64_t cols = transposed ? b.rows : b.cols, strips = divide_up(cols, tile_col_step);
  for (int64_t part = parts.begin; part < parts.end; ++part) {
    const int64_t first = part / strips * to.run, left = part % strips * tile_col_step;
    const int64_t width = std::min(tile_col_step, cols - left);
    const Tensor strip = transposed ? b.row_range(left, width)
                                    : b.row_range(first, std::min(to.run, b.rows - first)).col_range(left, width);
    kind.pack(to.from(first, left), strip, transposed, parts.scratch);
  }
}

int64_t count_parts(const Packed& to, const Tensor& b, bool transposed) {
  return transposed ? divide_up(b.rows, tile_col_step) : divide_up(b.cols, tile_col_step) * divide_up(b.rows, to.run);
}

}  // namespace

Multiplier::Multiplier(Context& context, Precision multiplies, PackedWeights& weights)
    : context_(context),
      team_(context.team()),
      weights_(weights),
      floats_(team_.size()),
      scratch_(team_.size()),
      own_b_(team_.size()) {
  if (multiplies == Precision::int16) for_layers_ = for_others_ = int16_gemm();
  if (multiplies == Precision::int8) for_layers_ = int8_gemm(this_processor().vnni);
}

template <class Multiply>
void Multiplier::run_tiles(const Gemm& op, int64_t depth_step, const Multiply& multiply) {
  const int64_t rows = op.out.rows, cols = op.out.cols;
  const Split split = split_of(op, depth_step, team_.size());
  // The first layer goes to the result itself.
  const int64_t other_rows = (split.layers - 1) * rows;
  const Tensor others =
      Tensor::dense(context_.partial_results().floats(other_rows * cols), DType::f32, other_rows, cols);
  team_.run(split.tiles(), [&](int task, int thread) {
    const Tile tile = split.tile(task);
    Gemm part = terms_of(op, tile.terms.first, tile.terms.count);
    if (tile.layer > 0) part.out = others.row_range((tile.layer - 1) * rows, rows), part.accumulate = false;
    multiply(cols_of(rows_of(part, tile.rows.first, tile.rows.count), tile.cols.first, tile.cols.count), tile, thread);
  });
  if (split.layers == 1) return;
  context_.for_shares(rows, cols * (split.layers - 1), [&](const Share& share) {
    for (int64_t top = share.begin; top < other_rows; top += rows)
      add_to(op.out.row_range(share.begin, share.size()), others.row_range(top, share.size()));
  });
}

void Multiplier::run(const Gemm& op) {
  const std::optional<IntegerKind>& kind = op.a_holds == Operand::other ? for_others_ : for_layers_;
  if (kind && op.a.type == DType::f32) {
    const bool keeps_diagonals = op.a_holds == Operand::polynomials && !for_others_;  // int16 is fine enough
    return run_integers(*kind, keeps_diagonals ? multiply_diagonals(context_, op, off_diagonal_) : op);
  }
  run_tiles(op, FloatGemm::depth_step,
            [&](const Gemm& part, const Tile& /*tile*/, int thread) { floats_.multiply(part, thread); });
}

void Multiplier::run_integers(const IntegerKind& kind, const Gemm& op) {
  // int16 cuts a sum where floats do, and then each layer packs its own tokens. int8 cuts it only between runs, so that
  // its coarser rounding does not depend on the number of threads.
  const bool is_int16 = for_others_.has_value();
  if (is_int16 && split_of(op, FloatGemm::depth_step, team_.size()).layers > 1) return run_in_layers(kind, op);
  Packed b = layout_for(kind, depth_of(op), op.out.cols);
  const auto fill = [&](float* words) {
    b.words = words;
    pack(kind, b, op.b, op.transpose_b);
  };
  std::shared_ptr<void> kept;
  if (op.b_stamp == 0) {
    fill(passing_b_.floats(words_of(b, depth_of(op))));
  } else {
    kept = weights_.get(op, words_of(b, depth_of(op)), fill);
    b.words = static_cast<float*>(kept.get());
  }
  run_tiles(op, is_int16 ? 0 : b.run, [&](const Gemm& part, const Tile& tile, int thread) {
    kind.multiply(part, b.from(tile.terms.first, tile.cols.first), scratch_[thread]);
  });
}

void Multiplier::run_in_layers(const IntegerKind& kind, const Gemm& op) {
  run_tiles(op, FloatGemm::depth_step, [&](const Gemm& part, const Tile& tile, int thread) {
    Packed b = layout_for(kind, tile.terms.count, tile.cols.count);
    b.words = own_b_[thread].floats(words_of(b, tile.terms.count));
    pack_parts(kind, b, part.b, part.transpose_b, {0, count_parts(b, part.b, part.transpose_b), 0, scratch_[thread]});
    kind.multiply(part, b, scratch_[thread]);
  });
}

void Multiplier::pack_weights(const Tensor& b, uint64_t stamp, const Tensor& values) {
  if (!for_layers_) return;
  const IntegerKind& kind = *for_layers_;
  Packed to = layout_for(kind, b.cols, b.rows);
  weights_.get({.b = b, .transpose_b = true, .b_stamp = stamp}, words_of(to, b.cols), [&](float* words) {
    to.words = words;
    pack(kind, to, values, /*transposed=*/true);
  });
}

void Multiplier::pack(const IntegerKind& kind, const Packed& to, const Tensor& b, bool transposed) {
  const int64_t parts = count_parts(to, b, transposed);
  context_.for_shares(parts, b.size() / parts, [&](const Share& share) { pack_parts(kind, to, b, transposed, share); });
}

}  // namespace nmt::device::cpu
