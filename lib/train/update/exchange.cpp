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
  buckets_.push_back({model::ParameterLayout::input_stage, &ownership_.embedding()});
  for (const Bucket& owned : ownership_.buckets()) buckets_.push_back({owned.first_stage, &owned.chunks});
  buckets_.push_back({layout.output_stage(), nullptr});
  gradients_unsent_ = weights_awaited_ = buckets_.size();
  if (cluster.size() == 1) return;

  own_share_gradient_ = device.zeros(DType::f32, 1, std::max<int64_t>(ownership_.share_size(rank_), 1));
  share_gradient_ = own_share_gradient_;
  row_lists_ = device.buffer(DType::i32, table_.rows, 1);
  router_.emplace(cluster, device, options.wire);
  reserve_scratch();
  for (size_t i = 1; i + 1 < buckets_.size(); ++i) {
    for (const Chunk& chunk : *buckets_[i].to_update) add_slices(buckets_[i], chunk, {});
  }
  set_input_ids({});
}

void Exchange::reserve_scratch() {
  int64_t most = 0;
  for (size_t i = 0; i + 1 < buckets_.size(); ++i) {
    int64_t bytes = 0;
    for (const Chunk& chunk : *buckets_[i].to_update) bytes += router_->scratch_bytes(chunk.owner, chunk.size, i == 0);
    most = std::max(most, bytes);
  }
  router_->reserve(most);
}

void Exchange::add_slices(BucketSlices& bucket, const Chunk& chunk, const Tensor& rows) const {
  const int64_t cols = rows ? table_.cols : chunk.size;
  const auto view = [&](const Tensor& flat, int64_t offset) { return flat.view(offset, chunk.size / cols, cols); };
  const Tensor total = chunk.owner == rank_ ? view(share_gradient_, chunk.share_offset) : Tensor{};
  bucket.gradients.push_back({chunk.owner, view(gradients_, chunk.gradient_offset), rows, total});
  bucket.weights.push_back({chunk.owner, view(weights_, chunk.offset), rows});
}

void Exchange::set_input_ids(std::span<const int32_t> ids) {
  if (!router_ || table_.frozen) return;
  is_input_.assign(table_.rows, 0);
  std::fill_n(is_input_.begin(), 4, 1);  // any control id may start the decoder
  for (const int32_t id : ids) is_input_[id] = 1;
  rows_.clear();
  for (BucketSlices* bucket : {&buckets_.front(), &buckets_.back()}) {
    const bool inputs = bucket == &buckets_.front();
    bucket->gradients.clear();
    bucket->weights.clear();
    for (const Chunk& chunk : ownership_.embedding()) {
      const int64_t first_row = (chunk.offset - table_.offset) / table_.cols, start = std::ssize(rows_);
      for (int32_t row = 0; row < chunk.size / table_.cols; ++row) {
        if ((is_input_[first_row + row] != 0) == inputs) rows_.push_back(row);
      }
      if (std::ssize(rows_) > start) add_slices(*bucket, chunk, row_lists_.row_range(start, std::ssize(rows_) - start));
    }
  }
  device_.upload(row_lists_, rows_.data());
}

void Exchange::send_gradients_from(int stage) {
  if (router_ && overlap_) send_gradients(stage);
}

void Exchange::send_gradients(int stage) {
  for (; gradients_unsent_ > 0 && buckets_[gradients_unsent_ - 1].first_stage >= stage; --gradients_unsent_) {
    router_->link().follow_device();
    router_->reduce(buckets_[gradients_unsent_ - 1].gradients);
    gradients_sent_ = router_->link().mark();
  }
}

void Exchange::finish_gradients() {
  if (!router_) return;
  send_gradients(model::ParameterLayout::input_stage);
  router_->link().hold_device_until(gradients_sent_);
  gradients_unsent_ = weights_awaited_ = buckets_.size();
}

void Exchange::gather_rows(const Tensor& table) {
  if (!router_) return;
  device::Link& link = router_->link();
  link.follow_device();
  router_->gather_rows(table);
  link.hold_device_until(link.mark());
}

void Exchange::update_weights(const std::function<void(const Chunk&)>& update) {
  for (BucketSlices& bucket : buckets_) {
    if (bucket.to_update != nullptr) {
      for (const Chunk& chunk : *bucket.to_update) {
        if (chunk.owner == rank_) update(chunk);
      }
    }
    if (!router_) continue;
    router_->link().follow_device();
    router_->spread(bucket.weights);
    bucket.weights_sent = router_->link().mark();
    weights_awaited_ = 0;
  }
  if (!overlap_) await_all_weights();
}

void Exchange::await_weights(int stage) {
  for (; weights_awaited_ < buckets_.size() && buckets_[weights_awaited_].first_stage <= stage; ++weights_awaited_) {
    router_->link().hold_device_until(buckets_[weights_awaited_].weights_sent);
  }
}

}  // namespace nmt::train
