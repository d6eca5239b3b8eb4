#include "train/update/twin_rows.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace nmt::train {

TwinRows::TwinRows(device::Device& device, const model::Param& table, std::span<const tokenizer::Twins> twins)
    : device_(device), table_(table), shared_cols_(table.cols * 7 / 8 / 8 * 8) {
  if (twins.empty() || table.frozen || shared_cols_ == 0) return;
  std::map<int32_t, int32_t> twin_of;
  for (const tokenizer::Twins& two : twins) twin_of.insert({{two.capitals, two.plain}, {two.plain, two.capitals}});
  for (const auto& [id, twin] : twin_of) {
    ids_.push_back(id);
    twin_ids_.push_back(twin);
  }
  const int64_t count = std::ssize(ids_);
  std::vector<int32_t> in_order(count);
  std::iota(in_order.begin(), in_order.end(), 0);
  lists_ = device.buffer(device::DType::i32, 3 * count, 1);
  device.upload(lists_.row_range(0, count), ids_.data());
  device.upload(lists_.row_range(count, count), twin_ids_.data());
  device.upload(lists_.row_range(2 * count, count), in_order.data());
  copies_ = device.buffer(device::DType::f32, count, shared_cols_);
}

void TwinRows::start_alike(std::span<float> values) const {
  for (size_t i = 0; i < ids_.size(); ++i) {
    if (twin_ids_[i] < ids_[i])
      std::copy_n(&values[twin_ids_[i] * table_.cols], shared_cols_, &values[ids_[i] * table_.cols]);
  }
}

void TwinRows::share_gradients(const device::Tensor& gradients) const {
  const int64_t count = std::ssize(ids_);
  if (count == 0) return;
  const device::Tensor shared =
      gradients.view(table_.gradient_offset, table_.rows, table_.cols).col_range(0, shared_cols_);
  device_.run(device::Embed{.out = copies_, .table = shared, .ids = lists_.row_range(count, count)});
  device_.run(device::EmbedBackward{.d_table = shared,
                                    .d_out = copies_,
                                    .ids = lists_.row_range(0, count),
                                    .by_id = lists_.row_range(2 * count, count)});
}

}  // namespace nmt::train
