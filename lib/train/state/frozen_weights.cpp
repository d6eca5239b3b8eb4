#include "train/state/frozen_weights.h"

#include <algorithm>

namespace nmt::train {

void FrozenWeights::read(const model::NamedParam& param, std::vector<float>& values) const {
  if (origin_) return resumes_ ? origin_->read_stored(param, values) : origin_->read_parameter(param, values);
  values.resize(param.size());
  model::initial_values(param, seed_, values);
}

void FrozenWeights::load(comm::Cluster& cluster, device::Device& device, const model::ParameterLayout& layout,
                         const model::Weights& weights) const {
  constexpr int64_t part_size = 1 << 20;
  const device::DeviceBuffer wide = device.buffer(DType::f32, 1, part_size);
  std::vector<float> values;
  const auto fill = [&](const model::NamedParam& param, const Tensor& to) {
    if (cluster.is_root()) read(param, values);
    for (int64_t first = 0; first < param.size(); first += part_size) {
      const Tensor part = wide.col_range(0, std::min(part_size, param.size() - first));
      const std::string bytes = cluster.broadcast(
          cluster.is_root() ? std::string(bytes_of(std::span(values).subspan(first, part.cols))) : "");
      device.upload(part, bytes.data());
      device.run(device::Copy{to.view(first, 1, part.cols), part});
    }
  };
  const std::vector<model::NamedParam>& tensors = layout.tensors();
  for (auto first = tensors.begin(), end = first; first != tensors.end(); first = end) {
    end = std::find_if(first, tensors.end(), [&](const auto& other) { return other.first_in_stack != first->name; });
    if (!first->frozen) continue;
    if (weights.values(*first)) {
      for (const model::NamedParam& param : std::span(first, end)) fill(param, weights.values(param));
      continue;
    }
    const device::DeviceBuffer stack = device.buffer(DType::f32, (end - first) * first->rows, first->cols);
    for (auto param = first; param != end; ++param)
      fill(*param, stack.row_range((param - first) * param->rows, param->rows));
    for (const bool transposed : {false, true}) device.pack(*weights.packed(*first), stack, transposed);
  }
  float last = 0;
  if (layout.trained_count() < layout.parameter_count())
    device.download_now(&last, wide.col_range(0, 1));  // `wide` may be freed only once the copies are done
}

}  // namespace nmt::train
