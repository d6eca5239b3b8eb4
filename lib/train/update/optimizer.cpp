#include "train/update/optimizer.h"

#include <algorithm>
#include <cmath>
#include <utility>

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
  for (const model::NamedParam& tensor : layout.tensors()) {
    if (tensor.role != model::Role::matrix || settings.optimizer != OptimizerKind::muon) continue;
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

Optimizer::Optimizer(const Settings& settings, device::Device& device, const model::ParameterLayout& layout,
                     DType precision, const Tensor& state)
    : settings_(settings), device_(device), state_(state) {
  const MuonShapes shapes = muon_shapes(settings, layout);
  matrices_ = shapes.matrices;
  if (matrices_.empty()) return;
  model::Role last_role = model::Role::matrix;
  for (const model::NamedParam& tensor : layout.tensors()) {
    const bool continues = std::exchange(last_role, tensor.role) == tensor.role;
    if (tensor.role == model::Role::matrix) continue;
    if (!continues) adam_runs_.push_back({tensor.offset, 0, tensor.role});
    adam_runs_.back().end = tensor.offset + tensor.size();
  }
  // A raw gradient is too small for fp16.
  const DType type = precision == DType::f16 ? DType::f32 : precision;
  for (int lane = 0; lane < device.traits().lanes; ++lane)
    rooms_.emplace_back(device, type, shapes.elements, shapes.side);
}

void Optimizer::step(const OptimizerSlice& slice, float rate) {
  if (matrices_.empty()) return adam(slice, rate, settings_.weight_decay);
  const int64_t end = slice.offset + slice.master.cols;
  for (const AdamRun& run : adam_runs_) {
    const int64_t begin = std::max(run.begin, slice.offset), size = std::min(run.end, end) - begin;
    // An embedding shrinks as fast as the matrices do. The vectors do not shrink.
    const float decay = run.role == model::Role::embedding ? settings_.weight_decay / adam_boost : 0;
    if (size > 0) adam(slice.part(begin, size), rate * adam_boost, decay);
  }
  const auto from = [this](int64_t at) { return std::ranges::lower_bound(matrices_, at, {}, &model::Param::offset); };
  const std::span<const model::Param> own(from(slice.offset), from(end));
  device_.run_apart(static_cast<int>(own.size()), [&](device::OpQueue& queue, int index, int lane) {
    muon(queue, rooms_[lane], slice.part(own[index].offset, own[index].size()), own[index], rate);
  });
}

void Optimizer::adam(const OptimizerSlice& slice, float rate, float decay) const {
  device_.run(device::AdamW{slice.weights, slice.master, slice.m, slice.v, slice.gradient, state_, rate,
                            settings_.beta1, settings_.beta2, settings_.epsilon, decay});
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
