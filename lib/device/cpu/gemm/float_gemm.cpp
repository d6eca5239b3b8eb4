#include "device/cpu/gemm/float_gemm.h"

#include <utility>

#include "device/cpu/gemm/packed.h"
#include "device/cpu/kernels.h"
#include "device/processor.h"

namespace nmt::device::cpu {
namespace {

// oneDNN compiles code for each shape. The number of tokens differs in every pass, so it is cut into a multiple of
// a step and a remainder, which keeps the set of shapes small without ever reading a row past the end.
constexpr int64_t most_rows = 512, most_depth = 1024;
// Each piece packs `b` again, which a step of decoding or of an LSTM is too thin to pay for.
constexpr int64_t few_rows = 64;
// Operands that must be widened are cut finer, so that the fp32 copies stay in the cache.
constexpr int64_t most_widened_cols = 512;

// Calls body(first, count) on pieces of [0, total): multiples of `step` up to `most`, and last the remainder.
template <class Body>
void for_pieces(int64_t total, int64_t step, int64_t most, const Body& body) {
  const int64_t whole = total / step * step;
  const int64_t size = whole == 0 ? step : round_up(divide_up(whole, divide_up(whole, most)), step);
  for (int64_t first = 0; first < whole; first += size) body(first, std::min(size, whole - first));
  if (whole < total) body(whole, total - whole);
}

}  // namespace

Gemm rows_of(Gemm op, int64_t first, int64_t count) {
  op.out = op.out.row_range(first, count);
  op.a = op.transpose_a ? op.a.col_range(first, count) : op.a.row_range(first, count);
  return op;
}

Gemm terms_of(Gemm op, int64_t first, int64_t count) {
  op.a = op.transpose_a ? op.a.row_range(first, count) : op.a.col_range(first, count);
  if (op.b) op.b = op.transpose_b ? op.b.col_range(first, count) : op.b.row_range(first, count);
  op.accumulate = op.accumulate || first > 0;
  return op;
}

FloatGemm::FloatGemm(int threads) : has_bf16_(this_processor().bf16), cache_(threads), widened_(threads) {}

void FloatGemm::multiply(const Gemm& tile, int thread) {
  if (tile.transpose_a) {
    for_pieces(depth_of(tile), depth_step, most_depth,
               [&](int64_t first, int64_t count) { run_piece(terms_of(tile, first, count), thread); });
  } else if (tile.out.rows <= few_rows) {
    run_piece(tile, thread);
  } else {
    for_pieces(tile.out.rows, tile_row_step, most_rows,
               [&](int64_t first, int64_t count) { run_piece(rows_of(tile, first, count), thread); });
  }
}

void FloatGemm::run_piece(const Gemm& piece, int thread) {
  if (piece.a.type == DType::f32 || (piece.a.type == DType::bf16 && has_bf16_)) return cache_.multiply(piece, thread);
  for (int64_t top = 0; top < piece.out.rows; top += most_rows) {
    run_widened(rows_of(piece, top, std::min(most_rows, piece.out.rows - top)), thread);
  }
}

void FloatGemm::run_widened(const Gemm& piece, int thread) {
  const int64_t rows = piece.out.rows, most_cols = std::min(piece.out.cols, most_widened_cols);
  float* const start = widened_[thread].floats(piece.a.size() + (depth_of(piece) + rows + 1) * most_cols);
  float* free = start;
  const auto widen = [&](const Tensor& narrow, bool read = true) {
    const Tensor wide = Tensor::dense(std::exchange(free, free + narrow.size()), DType::f32, narrow.rows, narrow.cols);
    if (read) convert(wide, narrow);
    return wide;
  };
  const Tensor a = widen(piece.a);
  for (int64_t left = 0; left < piece.out.cols; left += most_cols) {
    free = start + a.size();
    const Gemm narrow = cols_of(piece, left, std::min(most_cols, piece.out.cols - left));
    Gemm wide = narrow;
    wide.a = a;
    wide.b = widen(narrow.b);
    if (narrow.bias) wide.bias = widen(narrow.bias);
    if (narrow.out.type != DType::f32) wide.out = widen(narrow.out, narrow.accumulate);
    cache_.multiply(wide, thread);
    if (narrow.out.type != DType::f32) convert(narrow.out, wide.out);
  }
}

}  // namespace nmt::device::cpu
