#include "train/optimizer.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace nmt::train {
namespace {

constexpr float muon_momentum = 0.95F;
// Beside Muon, what Adam trains does better at a higher rate.
constexpr float adam_boost = 2;

struct MuonShapes {
  std::vector<model::Param> matrices;
  int64_t elements = 0, side = 0;  // the most of any matrix, and the longest of their shorter sides
};

MuonShapes muon_shapes(const Settings& settings, const model::ParameterLayout& layout) {
  MuonShapes shapes;
  for (const model::NamedParam& tensor : std::span(layout.tensors()).subspan(1)) {
    if (tensor.role == model::Role::vector || settings.optimizer != "muon") continue;
    shapes.matrices.push_back({tensor.offset, tensor.rows, tensor.cols});
    shapes.elements = std::max(shapes.elements, tensor.size());
    shapes.side = std::max(shapes.side, std::min(tensor.rows, tensor.cols));
  }
  return shapes;
}

}  // namespace

int64_t optimizer_room_bytes(const Settings& settings, const device::DeviceTraits& traits,
                             const model::ParameterLayout& layout) {
  const MuonShapes shapes = muon_shapes(settings, layout);
  return 2 * (shapes.elements + shapes.side * shapes.side) * device::size_of(DType::f32) * traits.lanes;
}

OptimizerSlice OptimizerSlice::part(int64_t from, int64_t size) const {
  const auto cut = [&](const Tensor& row) { return row.col_range(from - offset, size); };
  return {from, cut(weights), cut(master), cut(m), cut(v), cut(gradient)};
}

MuonRoom::MuonRoom(device::Device& device, DType type, int64_t elements, int64_t side)
    : matrices(device.buffer(type, 2, round_up(elements, model::ParameterLayout::alignment))),
      wide_square(device.buffer(DType::f32, side, side)),
      narrow_square(device.buffer(type, side, side)),
      squares(device.buffer(DType::f32, 1, 1)) {}

// Newton-Schulz: with G = x x', each step sets x = (a + b G + c G^2) x, which takes each singular value s to
// a s + b s^3 + c s^5. Each triple is the minimax fit to 1 on the range that the step before leaves, with a margin for
// rounding; together they take 0.02 to 1 into 0.89 to 1.11. The first step also divides x by the fourth root of the
// sum of the squares of G, which bounds its largest singular value.
Tensor orthogonalise(device::OpQueue& queue, const MuonRoom& room, Tensor x) {
  constexpr std::array<std::array<float, 3>, 3> steps{
      {{7.4341F, -20.5257F, 14.6035F}, {3.2556F, -2.4656F, 0.5159F}, {2.2202F, -1.5648F, 0.3906F}}};
  const bool tall = x.rows > x.cols;
  const int64_t side = std::min(x.rows, x.cols);
  const Tensor wide = room.wide_square.view(0, side, side), narrow = room.narrow_square.view(0, side, side);
  Tensor next = room.matrices.view(room.matrices.cols, x.rows, x.cols), squares = room.squares;
  for (const auto& [a, b, c] : steps) {
    queue.run(device::Gemm{.out = wide, .a = x, .b = x, .transpose_a = tall, .transpose_b = !tall});
    if (squares) queue.run(device::SumSquares{squares, wide.view(0, 1, wide.size())});
    queue.run(device::Blend{.out = narrow, .a = wide, .squares = squares, .power = -0.5F});
    queue.run(device::Gemm{.out = wide, .a = narrow, .b = narrow});
    queue.run(device::Blend{narrow, wide, narrow, squares, c, b, a, -0.25F});
    queue.run(device::Gemm{.out = next, .a = tall ? x : narrow, .b = tall ? narrow : x});
    std::swap(x, next);
    squares = {};
  }
  return x;
}

Optimizer::Optimizer(const Settings& settings, device::Device& device, const model::ParameterLayout& layout,
                     DType precision, const Tensor& state)
    : settings_(settings), device_(device), embedding_end_(layout.input_embedding().size()), state_(state) {
  const MuonShapes shapes = muon_shapes(settings, layout);
  matrices_ = shapes.matrices;
  if (matrices_.empty()) return;
  // A raw gradient is too small for fp16.
  const DType type = precision == DType::f16 ? DType::f32 : precision;
  for (int lane = 0; lane < device.traits().lanes; ++lane)
    rooms_.emplace_back(device, type, shapes.elements, shapes.side);
}

void Optimizer::step(const OptimizerSlice& slice, float rate) {
  if (matrices_.empty()) return adam(device_, slice, rate, settings_.weight_decay);
  const int64_t end = slice.offset + slice.master.cols;
  const auto from = [this](int64_t offset) {
    return std::ranges::lower_bound(matrices_, offset, {}, &model::Param::offset);
  };
  const std::span<const model::Param> own(from(slice.offset), from(end));
  const int64_t vectors = std::clamp(embedding_end_, slice.offset, end),
                first_matrix = own.empty() ? end : own.front().offset;
  // The embedding shrinks as fast as the other matrices do. The vectors do not shrink.
  adam(device_, slice.part(slice.offset, vectors - slice.offset), rate * adam_boost,
       settings_.weight_decay / adam_boost);
  adam(device_, slice.part(vectors, first_matrix - vectors), rate * adam_boost, 0);
  device_.run_apart(static_cast<int>(own.size()), [&](device::OpQueue& queue, int job, int lane) {
    const model::Param& matrix = own[job];
    const int64_t after = matrix.offset + matrix.size(), next = job + 1 < std::ssize(own) ? own[job + 1].offset : end;
    muon(queue, rooms_[lane], slice.part(matrix.offset, matrix.size()), matrix, rate);
    adam(queue, slice.part(after, next - after), rate * adam_boost, 0);
  });
}

void Optimizer::adam(device::OpQueue& queue, const OptimizerSlice& slice, float rate, float decay) const {
  if (slice.master.cols == 0) return;
  queue.run(device::AdamW{slice.weights, slice.master, slice.m, slice.v, slice.gradient, state_, rate, settings_.beta1,
                          settings_.beta2, settings_.epsilon, decay});
}

// The step is scaled to a mean square like Adam's (Liu et al. 2025), so that one rate serves both.
void Optimizer::muon(device::OpQueue& queue, const MuonRoom& room, const OptimizerSlice& slice,
                     const model::Param& shape, float rate) const {
  const float scale = 0.2F * std::sqrt(static_cast<float>(std::max(shape.rows, shape.cols)));
  queue.run(device::Momentum{room.matrices.view(0, 1, shape.size()), slice.m, slice.gradient, state_, muon_momentum});
  const Tensor direction = orthogonalise(queue, room, room.matrices.view(0, shape.rows, shape.cols));
  queue.run(device::Descend{slice.weights, slice.master, direction.view(0, 1, shape.size()), state_, rate * scale,
                            1 - rate * settings_.weight_decay});
}

}  // namespace nmt::train
