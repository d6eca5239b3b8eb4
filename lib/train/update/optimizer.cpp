#include "train/update/optimizer.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace nmt::train {
namespace {

constexpr float muon_momentum = 0.95F;
constexpr float up_boost = 256, down_rate = 0.001F;

std::vector<model::Param> muon_matrices(const Settings& settings, const model::ParameterLayout& layout) {
  std::vector<model::Param> matrices;
  for (const model::NamedParam& tensor : layout.tensors()) {
    if (tensor.role == model::Role::matrix && !tensor.frozen && settings.optimizer == OptimizerKind::muon)
      matrices.push_back({tensor.offset, tensor.rows, tensor.cols});
  }
  return matrices;
}

// An adapter's `up` has that of its matrix.
float factor_of(const model::NamedParam& tensor, const RateFactors& factors) {
  const auto found = factors.find(tensor.name.substr(tensor.role == model::Role::up ? model::up_name("").size() : 0));
  return found == factors.end() ? 1 : found->second;
}

using ByShape = std::map<std::pair<int64_t, int64_t>, std::vector<model::Param>>;

ByShape by_shape(std::span<const model::Param> matrices) {
  ByShape alike;
  for (const model::Param& matrix : matrices) alike[{matrix.rows, matrix.cols}].push_back(matrix);
  return alike;
}

// The most that any batch of matrices needs of a MuonRoom.
struct RoomSize {
  int64_t elements = 0, square_elements = 0, count = 0;
};

RoomSize room_size(std::span<const model::Param> matrices, const device::DeviceTraits& traits) {
  RoomSize most;
  for (const auto& [shape, alike] : by_shape(matrices)) {
    const int64_t size = alike.front().size(), side = std::min(shape.first, shape.second);
    const int64_t count = std::clamp<int64_t>(traits.batch_elements / size, 1, std::ssize(alike));
    most = {std::max(most.elements, count * size), std::max(most.square_elements, count * side * side),
            std::max(most.count, count)};
  }
  return most;
}

}  // namespace

int64_t optimizer_room_bytes(const Settings& settings, const device::DeviceTraits& traits,
                             const model::ParameterLayout& layout) {
  const RoomSize room = room_size(muon_matrices(settings, layout), traits);
  return 2 * (room.elements + room.square_elements) * device::size_of(DType::f32) * traits.lanes;
}

OptimizerSlice OptimizerSlice::part(int64_t from, int64_t size) const {
  const auto cut = [&](const Tensor& row) { return row.col_range(from - offset, size); };
  return {from, cut(weights), cut(master), cut(m), cut(v), cut(gradient)};
}

Optimizer::Optimizer(const Settings& settings, device::Device& device, const model::ParameterLayout& layout,
                     DType precision, const Tensor& state, const RateFactors& factors)
    : settings_(settings), device_(device), matrices_(muon_matrices(settings, layout)), state_(state) {
  if (treats_all_alike()) return;
  std::optional<Kind> last;
  for (const model::NamedParam& tensor : layout.tensors()) {
    if (tensor.is_base) continue;
    const Kind kind{tensor.role, factor_of(tensor, factors)};
    const bool continues = std::exchange(last, kind) == kind;
    if (tensor.role == model::Role::matrix && settings.optimizer == OptimizerKind::muon) continue;
    if (!continues) adam_runs_.push_back({tensor.offset, 0, kind});
    adam_runs_.back().end = tensor.offset + tensor.size();
  }
  // A raw gradient is too small for fp16.
  const DType type = precision == DType::f16 ? DType::f32 : precision;
  const RoomSize room = room_size(matrices_, device.traits());
  for (int lane = 0; lane < device.traits().lanes && !matrices_.empty(); ++lane)
    rooms_.emplace_back(device, type, room.elements, room.square_elements, room.count);
}

void Optimizer::step(const OptimizerSlice& slice, float rate) {
  if (treats_all_alike()) return adam(slice, rate, settings_.weight_decay);
  const Batches& own = batches_of(slice);
  for (const auto& [kind, batches] : own.for_adam) {
    const Pace pace = pace_of(kind, rate);
    for (const Batch& batch : batches) adam(batch.within(slice), pace.rate, pace.decay, batch.runs);
  }
  device_.run_apart(static_cast<int>(own.for_muon.size()), [&](device::OpQueue& queue, int index, int lane) {
    muon(queue, rooms_[lane], own.for_muon[index].within(slice), own.for_muon[index], rate);
  });
}

// The rate suits the size of the model's own weights, and `up` takes on that size. `down` has one size in any model, so
// it only follows the schedule. Beside Muon, an embedding's decay is set against the matrices', and vectors have none.
Optimizer::Pace Optimizer::pace_of(const Kind& kind, float rate) const {
  const model::Role role = kind.role;
  rate *= kind.rate_factor;
  if (role == model::Role::up) return {rate * up_boost / static_cast<float>(settings_.adapter_rank), 0};
  if (role == model::Role::down) return {rate > 0 ? down_rate * rate / static_cast<float>(settings_.lr) : 0, 0};
  if (settings_.optimizer != OptimizerKind::muon) return {rate, settings_.weight_decay};
  const float factor = settings_.adam_factor;
  return {rate * factor,
          role == model::Role::embedding ? settings_.embedding_decay * settings_.weight_decay / factor : 0};
}

// A rank has the same slices in every update.
const Optimizer::Batches& Optimizer::batches_of(const OptimizerSlice& slice) {
  const int64_t end = slice.offset + slice.master.cols;
  const auto [found, is_new] = batches_.try_emplace({slice.offset, end});
  Batches& own = found->second;
  if (!is_new) return own;
  std::map<Kind, std::vector<model::Param>> by_kind;
  for (const AdamRun& run : adam_runs_) {
    const int64_t begin = std::max(run.begin, slice.offset), size = std::min(run.end, end) - begin;
    if (size > 0) by_kind[run.kind].push_back({begin, 1, size});
  }
  for (const auto& [kind, params] : by_kind) add_batches(own.for_adam[kind], params);
  const auto from = [this](int64_t at) { return std::ranges::lower_bound(matrices_, at, {}, &model::Param::offset); };
  for (const auto& [shape, alike] : by_shape({from(slice.offset), from(end)})) add_batches(own.for_muon, alike);
  // The largest first, so that lanes finish together.
  std::ranges::stable_sort(own.for_muon, std::greater(), [](const Batch& batch) { return batch.first.size(); });
  return own;
}

void Optimizer::add_batches(std::vector<Batch>& batches, std::span<const model::Param> params) const {
  while (!params.empty()) {
    Batch batch{params.front()};
    std::vector<int32_t> list;
    for (const model::Param& param : params) {
      const int64_t longest = std::max(batch.runs.longest, param.size()), start = param.offset - batch.first.offset;
      const bool fits = (batch.count + 1) * longest <= device_.traits().batch_elements && start + longest <= INT32_MAX;
      if (batch.count > 0 && !fits) break;
      list.insert(list.end(), {static_cast<int32_t>(start), static_cast<int32_t>(param.size())});
      batch.runs.longest = longest;
      batch.end = param.offset + param.size();
      ++batch.count;
    }
    if (batch.count > 1) {
      batch.list = device_.allocate(4 * std::ssize(list));
      batch.runs.list = Tensor::dense(batch.list.get(), DType::i32, batch.count, 2);
      device_.upload(batch.runs.list, list.data());
    }
    params = params.subspan(batch.count);
    batches.push_back(std::move(batch));
  }
}

void Optimizer::adam(const OptimizerSlice& slice, float rate, float decay, const device::Runs& runs) const {
  device_.run(device::AdamW{slice.weights, slice.master, slice.m, slice.v, slice.gradient, state_, rate,
                            settings_.beta1, settings_.beta2, settings_.epsilon, decay, runs});
}

// The step is scaled to a mean square like Adam's (Liu et al. 2025), so that one rate serves both.
void Optimizer::muon(device::OpQueue& queue, const MuonRoom& room, const OptimizerSlice& slice, const Batch& batch,
                     float rate) const {
  const model::Param& shape = batch.first;
  const float scale = 0.2F * std::sqrt(static_cast<float>(std::max(shape.rows, shape.cols)));
  const Tensor stack = room.matrices.view(0, batch.count * shape.rows, shape.cols);
  queue.run(device::Momentum{stack.view(0, batch.count, shape.size()), slice.m, slice.gradient, state_, muon_momentum,
                             batch.runs});
  const Tensor direction = orthogonalise(queue, room, stack, batch.count).view(0, batch.count, shape.size());
  queue.run(device::Descend{slice.weights, slice.master, direction, state_, rate * scale,
                            1 - rate * settings_.weight_decay, batch.runs});
}

}  // namespace nmt::train
