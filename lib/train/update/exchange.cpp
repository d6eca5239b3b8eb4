#include "train/update/exchange.h"

#include "model/packed_batch.h"

namespace nmt::train {

Exchange::Exchange(comm::Cluster& cluster, device::Device& device, const model::ParameterLayout& layout,
                   const Tensor& weights, const Tensor& gradients, const Options& options)
    : device_(device),
      rank_(cluster.rank()),
      overlap_(options.overlap),
      ownership_(layout, cluster.topology()),
      table_(layout.input_embedding()),
      weights_(weights),
      gradients_(gradients),
      share_gradient_(gradients) {
  parcels_.push_back({model::ParameterLayout::input_stage, &ownership_.embedding()});
  for (const Bucket& bucket : ownership_.buckets()) parcels_.push_back({bucket.first_stage, &bucket.pieces});
  parcels_.push_back({layout.output_stage(), nullptr});
  gradients_unsent_ = weights_awaited_ = parcels_.size();
  if (cluster.size() == 1) return;

  own_share_gradient_ = device.zeros(DType::f32, 1, std::max<int64_t>(ownership_.share_size(rank_), 1));
  share_gradient_ = own_share_gradient_;
  row_lists_ = device.buffer(DType::i32, table_.rows, 1);
  router_.emplace(cluster, device, options.wire);
  reserve_scratch();
  for (size_t i = 1; i + 1 < parcels_.size(); ++i) {
    for (const Piece& piece : *parcels_[i].to_update) add_slices(parcels_[i], piece, {});
  }
  set_input_ids({});
}

void Exchange::reserve_scratch() {
  int64_t most = 0;
  for (size_t i = 0; i + 1 < parcels_.size(); ++i) {
    int64_t bytes = 0;
    for (const Piece& piece : *parcels_[i].to_update) bytes += router_->scratch_bytes(piece.owner, piece.size, i == 0);
    most = std::max(most, bytes);
  }
  router_->reserve(most);
}

void Exchange::add_slices(Parcel& parcel, const Piece& piece, const Tensor& rows) const {
  const int64_t cols = rows ? table_.cols : piece.size;
  const auto view = [&](const Tensor& flat, int64_t offset) { return flat.view(offset, piece.size / cols, cols); };
  const Tensor total = piece.owner == rank_ ? view(share_gradient_, piece.share_offset) : Tensor{};
  parcel.gradients.push_back({piece.owner, view(gradients_, piece.offset), rows, total});
  parcel.weights.push_back({piece.owner, view(weights_, piece.offset), rows});
}

void Exchange::set_input_ids(std::span<const int32_t> ids) {
  if (!router_) return;
  is_input_.assign(table_.rows, 0);
  std::fill_n(is_input_.begin(), 4, 1);  // any control id may start the decoder
  for (const int32_t id : ids) is_input_[id] = 1;
  rows_.clear();
  for (Parcel* parcel : {&parcels_.front(), &parcels_.back()}) {
    const bool inputs = parcel == &parcels_.front();
    parcel->gradients.clear();
    parcel->weights.clear();
    for (const Piece& piece : ownership_.embedding()) {
      const int64_t first_row = (piece.offset - table_.offset) / table_.cols, start = std::ssize(rows_);
      for (int32_t row = 0; row < piece.size / table_.cols; ++row) {
        if ((is_input_[first_row + row] != 0) == inputs) rows_.push_back(row);
      }
      if (std::ssize(rows_) > start) add_slices(*parcel, piece, row_lists_.row_range(start, std::ssize(rows_) - start));
    }
  }
  device_.upload(row_lists_, rows_.data());
}

void Exchange::send_gradients_from(int stage) {
  if (router_ && overlap_) send_gradients(stage);
}

void Exchange::send_gradients(int stage) {
  for (; gradients_unsent_ > 0 && parcels_[gradients_unsent_ - 1].first_stage >= stage; --gradients_unsent_) {
    router_->link().follow_device();
    router_->reduce(parcels_[gradients_unsent_ - 1].gradients);
    gradients_sent_ = router_->link().mark();
  }
}

void Exchange::finish_gradients() {
  if (!router_) return;
  send_gradients(model::ParameterLayout::input_stage);
  router_->link().hold_device_until(gradients_sent_);
  gradients_unsent_ = weights_awaited_ = parcels_.size();
}

void Exchange::gather_rows(const Tensor& table) {
  if (!router_) return;
  device::Link& link = router_->link();
  link.follow_device();
  router_->gather_rows(table);
  link.hold_device_until(link.mark());
}

void Exchange::update_weights(const std::function<void(const Piece&)>& update) {
  for (Parcel& parcel : parcels_) {
    if (parcel.to_update != nullptr) {
      for (const Piece& piece : *parcel.to_update) {
        if (piece.owner == rank_) update(piece);
      }
    }
    if (!router_) continue;
    router_->link().follow_device();
    router_->spread(parcel.weights);
    parcel.weights_sent = router_->link().mark();
    weights_awaited_ = 0;
  }
  if (!overlap_) await_all_weights();
}

void Exchange::await_weights(int stage) {
  for (; weights_awaited_ < parcels_.size() && parcels_[weights_awaited_].first_stage <= stage; ++weights_awaited_) {
    router_->link().hold_device_until(parcels_[weights_awaited_].weights_sent);
  }
}

}  // namespace nmt::train
