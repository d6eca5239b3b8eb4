#include "device/cpu/gemm/multiplier.h"

#include "base/error.h"
#include "device/cpu/bytes/byte_matrix.h"
#include "device/cpu/gemm/diagonals.h"
#include "device/cpu/gemm/int16_gemm.h"
#include "device/cpu/gemm/int8_gemm.h"
#include "device/cpu/gemm/narrow_gemm.h"
#include "device/cpu/gemm/symmetry.h"
#include "device/cpu/kernels.h"
#include "device/processor.h"

namespace nmt::device::cpu {
namespace {

PackedForm& form_of(PackedMatrix& packed, bool transposed) { return transposed ? packed.transposed : packed.plain; }

// It has no memory yet.
Packed layout_for(const IntegerKind& kind, int64_t run, int64_t cols) {
  const int64_t strip_words = kind.strip_words(run);
  return {nullptr, run, strip_words, divide_up(cols, tile_col_step) * strip_words};
}

int64_t words_of(const Packed& packed, int64_t depth) { return divide_up(depth, packed.run) * packed.run_words; }

}  // namespace

Multiplier::Multiplier(Context& context, Precision multiplies)
    : context_(context), team_(context.team()), multiplies_(multiplies), floats_(team_.size()), scratch_(team_.size()) {
  if (multiplies == Precision::int16) for_layers_ = int16_ = int16_gemm();
  if (multiplies != Precision::int8) return;
  const Processor processor = this_processor();
  for_layers_ = processor.has_only_avx2() ? narrow_gemm() : int8_gemm(processor.vnni);
  if (processor.has_only_avx2()) int16_ = int16_gemm();
}

const std::optional<IntegerKind>& Multiplier::kind_for(const Gemm& op) const {
  if (op.packed_b != nullptr) return for_layers_;
  if (op.a_holds == Operand::other) return int16_;
  const bool is_muon = op.a_holds == Operand::directions || op.a_holds == Operand::polynomials;
  return is_muon && int16_ ? int16_ : for_layers_;
}

template <class Multiply>
void Multiplier::run_tiles(const Gemm& op, int64_t depth_step, const Multiply& multiply) {
  const int64_t rows = op.out.rows, cols = op.out.cols;
  const bool is_plain_sum = op.out.type == DType::f32 && op.transpose_a && !op.bias && !op.relu;
  const Split split = split_gemm({rows, cols, depth_of(op), is_plain_sum ? depth_step : 0}, team_.size());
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

// Where a matrix has both forms, the packed one is the faster for a whole product.
void Multiplier::run(const Gemm& op) {
  if (const PackedMatrix* b = op.packed_b; b != nullptr && b->bytes && (op.only_largest || !b->transposed.type))
    return multiply_bytes(context_, op, *b->bytes);
  if (const std::optional<IntegerKind>& kind = kind_for(op); kind && op.a.type == DType::f32) {
    const bool keeps_diagonals = op.a_holds == Operand::polynomials && !int16_;  // which is fine enough
    return run_integers(*kind, keeps_diagonals ? multiply_diagonals(context_, op, off_diagonal_) : op);
  }
  if (!op.b) fail("internal error: weights that are kept only as integers cannot be multiplied as floats");
  run_tiles(op, FloatGemm::depth_step,
            [&](const Gemm& part, const Tile& /*tile*/, int thread) { floats_.multiply(part, thread); });
}

// A sum is cut only between runs, so that the rounding to integers does not depend on the number of threads.
void Multiplier::run_integers(const IntegerKind& kind, const Gemm& op) {
  const Packed b = op.packed_b != nullptr ? kept_form(kind, op) : passing_form(kind, op);
  // int16 rounds both operands alike, so its result is symmetric too.
  const bool by_half = int16_ && is_symmetric(op);
  run_tiles(op, b.run, [&](const Gemm& part, const Tile& tile, int thread) {
    const auto multiply = [&](const Gemm& piece) {
      kind.multiply(piece, b.from(tile.terms.first, tile.cols.first), scratch_[thread]);
    };
    by_half ? for_bands_to_diagonal(part, tile, multiply) : multiply(part);
  });
  if (by_half) mirror(context_, op.out);
}

void Multiplier::pack(PackedMatrix& packed, const Tensor& b, bool transposed) {
  if (!for_layers_ || packed.bytes) return;
  PackedForm& form = form_of(packed, transposed);
  if (form.type == multiplies_) return;
  if (form.type || !b) fail("internal error: these weights were not packed for {}", name_of(multiplies_));
  const int64_t depth = transposed ? b.cols : b.rows;
  Packed layout = layout_for(*for_layers_, for_layers_->run_for(depth), transposed ? b.rows : b.cols);
  if (!form.memory) form.memory = allocate_pages(words_of(layout, depth) * size_of(DType::f32));
  layout.words = static_cast<float*>(form.memory.get());
  pack_into(layout, *for_layers_, b, transposed);
  form.type = multiplies_;
}

Packed Multiplier::kept_form(const IntegerKind& kind, const Gemm& op) {
  pack(*op.packed_b, op.b, op.transpose_b);
  Packed layout = layout_for(kind, kind.run_for(depth_of(op)), op.out.cols);
  layout.words = static_cast<float*>(form_of(*op.packed_b, op.transpose_b).memory.get());
  return layout;
}

Packed Multiplier::passing_form(const IntegerKind& kind, const Gemm& op) {
  const int64_t depth = depth_of(op);
  const bool may_be_layered = op.transpose_a && 2 * op.out.size() <= most_layered_elements;
  Packed layout = layout_for(kind, may_be_layered ? kind.shared_run_for(depth) : kind.run_for(depth), op.out.cols);
  layout.words = passing_b_.floats(words_of(layout, depth));
  pack_into(layout, kind, op.b, op.transpose_b);
  return layout;
}

// A part is a strip: of one run, or of all if `b` is transposed.
void Multiplier::pack_into(const Packed& to, const IntegerKind& kind, const Tensor& b, bool transposed) {
  const int64_t cols = transposed ? b.rows : b.cols, strips = divide_up(cols, tile_col_step);
  const int64_t parts = transposed ? strips : strips * divide_up(b.rows, to.run);
  context_.for_shares(parts, b.size() / parts, [&](const Share& share) {
    for (int64_t part = share.begin; part < share.end; ++part) {
      const int64_t first = part / strips * to.run, left = part % strips * tile_col_step;
      const int64_t width = std::min(tile_col_step, cols - left);
      const Tensor strip = transposed ? b.row_range(left, width)
                                      : b.row_range(first, std::min(to.run, b.rows - first)).col_range(left, width);
      kind.pack(to.from(first, left), strip, transposed, share.scratch);
    }
  });
}

}  // namespace nmt::device::cpu
