#include "model/weights.h"

namespace nmt::model {

bool Weights::packs(const device::DeviceTraits& traits, DType type) {
  return type == DType::f32 && traits.multiplies != device::Precision::fp32;
}

Weights::Weights(device::Device& device, const ParameterLayout& layout, DType type, Storage storage)
    : storage_(storage),
      values_(storage == Storage::flat ? device.zeros(type, 1, layout.size())
                                       : device.buffer(type, 1, layout.compact_size())),
      packed_(packs(device.traits(), type) ? layout.packed_count() : 0) {
  if (layout.base_size() > 0 && packed_.empty()) base_ = device.buffer(type, 1, layout.base_size());
  for (const NamedParam& tensor : layout.tensors()) {
    if (!tensor.frozen && packed(tensor) != nullptr) changing_.push_back(tensor.packed_index);
  }
}

void Weights::changed() {
  for (const int32_t index : changing_) packed_[index].plain.type = packed_[index].transposed.type = std::nullopt;
}

Tensor Weights::values(const Param& param) const {
  if (!param) return {};
  const Tensor& home = param.is_base ? base_ : values_;
  if (storage_ == Storage::flat && home) return home.view(param.offset, param.rows, param.cols);
  if (!param.compact_offset || (param.packed_index >= 0 && packed(param)->bytes))
    return Tensor::dense(nullptr, type(), param.rows, param.cols);
  return values_.view(*param.compact_offset, param.rows, param.cols);
}

}  // namespace nmt::model
