// Lets a subword in capitals learn from the same subword in ordinary letters, and the other way round.
// Most columns of their two embedding rows start alike and get one gradient, so they stay alike. The last eighth is
// each row's own, and tells them apart. The model stays an ordinary one, which translates and exports as any other.
#pragma once

#include "device/device.h"
#include "model/parameters.h"
#include "tokenizer/capitals.h"

namespace nmt::train {

class TwinRows {
 public:
  // With no twins, or a frozen table, it does nothing.
  TwinRows(device::Device& device, const model::Param& table, std::span<const tokenizer::Twins> twins);

  // All the rows that have a twin.
  std::span<const int32_t> ids() const { return ids_; }

  // `values` are the first ones of the whole table.
  void start_alike(std::span<float> values) const;
  // Gives each row the sum of both gradients. `gradients` is the flat buffer.
  void share_gradients(const device::Tensor& gradients) const;

 private:
  device::Device& device_;
  model::Param table_;
  int64_t shared_cols_;
  std::vector<int32_t> ids_, twin_ids_;  // ids_ rises
  device::DeviceBuffer lists_, copies_;
};

}  // namespace nmt::train
