#include "device/cpu/gemm/multiplier.h"

#include <utility>

#include "device/cpu/kernels.h"

namespace nmt::device::cpu {
namespace {

// oneDNN compiles code for each shape. The number of tokens differs in every pass, so it is cut into a multiple of
// these steps and a remainder, which keeps the set of shapes small without ever reading a row past the end.
constexpr int64_t row_step = 16, depth_step = 32, col_step = 64;
constexpr int64_t most_rows = 512, most_depth = 1024;
// Each piece packs `b` again, which a step of decoding or of an LSTM is too thin to pay for.
constexpr int64_t few_rows = 64;
// Operands that must be widened are cut finer, so that the fp32 copies stay in the cache.
constexpr int64_t most_widened_cols = 512;

int64_t depth_of(const Gemm& op) { return op.transpose_a ? op.a.rows : op.a.cols; }

Gemm rows_of(Gemm op, int64_t first, int64_t count) {
  op.out = op.out.row_range(first, count);
  op.a = op.transpose_a ? op.a.col_range(first, count) : op.a.row_range(first, count);
  return op;
}

Gemm cols_of(Gemm op, int64_t first, int64_t count) {
  op.out = op.out.col_range(first, count);
  op.b = op.transpose_b ? op.b.row_range(first, count) : op.b.col_range(first, count);
  if (op.bias) op.bias = op.bias.col_range(first, count);
  return op;
}

// Part of the sum of a product whose `a` is transposed.
Gemm terms_of(Gemm op, int64_t first, int64_t count) {
  op.a = op.a.row_range(first, count);
  op.b = op.transpose_b ? op.b.col_range(first, count) : op.b.row_range(first, count);
  op.accumulate = op.accumulate || first > 0;
  return op;
}

// Calls body(first, count) on pieces of [0, total): multiples of `step` up to `most`, and last the remainder.
template <class Body>
void for_pieces(int64_t total, int64_t step, int64_t most, const Body& body) {
  const int64_t whole = total / step * step;
  const int64_t size = whole == 0 ? step : round_up(divide_up(whole, divide_up(whole, most)), step);
  for (int64_t first = 0; first < whole; first += size) body(first, std::min(size, whole - first));
  if (whole < total) body(whole, total - whole);
}

// The start of part `index` of `parts` nearly equal ones, on a multiple of `step`.
int64_t boundary(int64_t total, int64_t step, int64_t index, int64_t parts) {
  return index == parts ? total : (total * index / parts + step / 2) / step * step;
}

}  // namespace

void Multiplier::run(const Gemm& op) {
  const int64_t rows = op.out.rows, cols = op.out.cols;
  // A tile should be worth the waking of a thread. Each tile packs its part of `b`, so it should have many rows.
  const int64_t tiles = std::clamp<int64_t>(rows * cols * depth_of(op) >> 19, 1, team_.size());
  if (op.transpose_a && tiles > 1 && depth_of(op) >= 128 * tiles && rows * cols * tiles <= 1 << 18) {
    return run_by_terms(op, static_cast<int>(tiles));
  }
  int64_t down = std::clamp<int64_t>(rows / 48, 1, tiles);
  while (tiles % down != 0) --down;
  const int64_t across = std::clamp<int64_t>(cols / col_step, 1, tiles / down);
  team_.run(static_cast<int>(down * across), [&](int task, int thread) {
    const int64_t i = task / across, j = task % across;
    const int64_t top = boundary(rows, row_step, i, down), left = boundary(cols, col_step, j, across);
    const Gemm band = rows_of(op, top, boundary(rows, row_step, i + 1, down) - top);
    run_tile(cols_of(band, left, boundary(cols, col_step, j + 1, across) - left), thread);
  });
}

// A small weight gradient is a long sum over tokens. Each thread takes the tokens that are in its own cache, and packs
// none twice. The first adds to the result itself.
void Multiplier::run_by_terms(const Gemm& op, int parts) {
  const Tensor others = Tensor::dense(context_.partial_results().floats((parts - 1) * op.out.size()), DType::f32,
                                      (parts - 1) * op.out.rows, op.out.cols);
  team_.run(parts, [&](int part, int thread) {
    const int64_t first = boundary(depth_of(op), depth_step, part, parts);
    Gemm own = terms_of(op, first, boundary(depth_of(op), depth_step, part + 1, parts) - first);
    if (part > 0) own.out = others.row_range((part - 1) * op.out.rows, op.out.rows), own.accumulate = false;
    run_tile(own, thread);
  });
  context_.for_shares(op.out.rows, op.out.cols, [&](const Share& share) {
    for (int part = 1; part < parts; ++part) {
      add_to(op.out.row_range(share.begin, share.size()),
             others.row_range((part - 1) * op.out.rows + share.begin, share.size()));
    }
  });
}

void Multiplier::run_tile(const Gemm& tile, int thread) {
  if (!integers_.empty() && tile.a.type == DType::f32) return integers_[thread].multiply(tile);
  if (tile.transpose_a) {
    for_pieces(depth_of(tile), depth_step, most_depth,
               [&](int64_t first, int64_t count) { run_piece(terms_of(tile, first, count), thread); });
  } else if (tile.out.rows <= few_rows) {
    run_piece(tile, thread);
  } else {
    for_pieces(tile.out.rows, row_step, most_rows,
               [&](int64_t first, int64_t count) { run_piece(rows_of(tile, first, count), thread); });
  }
}

void Multiplier::run_piece(const Gemm& piece, int thread) {
  if (piece.a.type == DType::f32 || (piece.a.type == DType::bf16 && has_bf16())) return cache_.multiply(piece, thread);
  for (int64_t top = 0; top < piece.out.rows; top += most_rows) {
    run_widened(rows_of(piece, top, std::min(most_rows, piece.out.rows - top)), thread);
  }
}

void Multiplier::run_widened(const Gemm& piece, int thread) {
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
