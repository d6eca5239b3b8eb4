#include "train/update/muon.h"

#include <array>

#include "model/parameters.h"

namespace nmt::train {

MuonRoom::MuonRoom(device::Device& device, DType type, int64_t elements, int64_t square_elements, int64_t count)
    : matrices(device.buffer(type, 2, round_up(elements, model::ParameterLayout::alignment))),
      wide_squares(device.buffer(DType::f32, 1, square_elements)),
      narrow_squares(device.buffer(type, 1, square_elements)),
      norms(device.buffer(DType::f32, 1, count)) {}

// Newton-Schulz: with G = x x', each step sets x = (a + b G + c G^2) x, which takes each singular value s to
// a s + b s^3 + c s^5. Each triple is the minimax fit to 1 on the range that the step before leaves, with a margin for
// rounding; together they take 0.02 to 1 into 0.89 to 1.11. The first step also divides x by the fourth root of the
// sum of the squares of G, which bounds its largest singular value.
Tensor orthogonalise(device::OpQueue& queue, const MuonRoom& room, Tensor x, int32_t count) {
  using enum device::Operand;
  constexpr std::array<std::array<float, 3>, 3> steps{
      {{7.4341F, -20.5257F, 14.6035F}, {3.2556F, -2.4656F, 0.5159F}, {2.2202F, -1.5648F, 0.3906F}}};
  const bool tall = x.rows / count > x.cols;
  const int64_t side = std::min(x.rows / count, x.cols);
  const Tensor wide = room.wide_squares.view(0, count * side, side);
  const Tensor narrow = room.narrow_squares.view(0, count * side, side);
  Tensor next = room.matrices.view(room.matrices.cols, x.rows, x.cols), squares = room.norms.view(0, 1, count);
  const auto multiply = [&](device::Gemm op) {
    for (Tensor* stack : {&op.out, &op.a, &op.b}) stack->rows /= count;
    queue.run(device::GemmBatch{op, count, op.out.size(), op.a.size(), op.b.size()});
  };
  for (const auto& [a, b, c] : steps) {
    multiply({.out = wide, .a = x, .b = x, .transpose_a = tall, .transpose_b = !tall, .a_holds = directions});
    if (squares) queue.run(device::SumSquares{squares, wide.view(0, count, side * side)});
    queue.run(device::Blend{.out = narrow, .a = wide, .squares = squares, .power = -0.5F});
    multiply({.out = wide, .a = narrow, .b = narrow, .a_holds = polynomials});
    queue.run(device::Blend{narrow, wide, narrow, squares, c, b, a, -0.25F});
    multiply({.out = next, .a = tall ? x : narrow, .b = tall ? narrow : x, .a_holds = polynomials});
    std::swap(x, next);
    squares = {};
  }
  return x;
}

}  // namespace nmt::train
