#include "train/update/exchange.h"

#include <fmt/format.h>

#include "model/packed_batch.h"

namespace nmt::train {
namespace {

// So much is kept under way, or more, so that a distant link does not idle for a round trip.
constexpr int64_t buckets_under_way = 4, values_under_way = 2'000'000;

int slots_for(int64_t buckets, int64_t values) {
  return static_cast<int>(
      std::min(buckets, std::max(buckets_under_way, values_under_way * buckets / std::max<int64_t>(values, 1))));
}

// Each chunk with the rank that handles it for this group, and its place among all that this rank handles.
std::vector<Chunk> chunks_of_group(const Ownership& ownership, const comm::Topology& groups, int group) {
  std::vector<Chunk> chunks = ownership.chunks();
  std::vector<int64_t> sizes(groups.ranks());
  for (Chunk& chunk : chunks) {
    chunk.owner = groups.deputy(group, chunk.owner);
    chunk.share_offset = sizes[chunk.owner];
    sizes[chunk.owner] += round_up(chunk.size, model::ParameterLayout::alignment);
  }
  return chunks;
}

}  // namespace

// A value that is under way takes room as it leaves and as it arrives. A bucket has about two matrices for each rank.
int64_t Exchange::device_bytes(const model::ParameterLayout& layout, int ranks, comm::Wire wire) {
  const model::NamedParam& table = layout.input_embedding();
  const int64_t trained = layout.trained_size(), embedding = table.frozen ? 0 : table.size();
  int64_t largest = 0;
  for (const model::NamedParam& tensor : layout.tensors()) {
    if (&tensor != &table && !tensor.frozen) largest = std::max(largest, tensor.size());
  }
  const int64_t under_way =
      2 * embedding +
      std::min(trained - embedding, std::max(buckets_under_way * 2 * ranks * largest, 2 * values_under_way));
  const int64_t share = 4 * trained / ranks;
  return share + (wire == comm::Wire::fp32 ? 8 : 5) * under_way + (wire == comm::Wire::int8 ? 4 * trained + share : 0);
}

Exchange::Exchange(comm::Cluster& cluster, device::Device& device, const model::ParameterLayout& layout,
                   const Tensor& weights, const Tensor& gradients, const Options& options)
    : device_(device),
      rank_(cluster.rank()),
      groups_(cluster.topology().groups()),
      wires_(options.wires),
      overlap_(options.overlap),
      ownership_(layout, cluster.topology()),
      table_(layout.input_embedding()),
      late_rows_(options.late_rows),
      weights_(weights),
      gradients_(gradients),
      share_gradient_(gradients),
      master_(weights) {
  if (!options.weights_are_master) master_ = own_master_ = new_share();
  buckets_.push_back({model::ParameterLayout::input_stage, &ownership_.embedding()});
  for (const Bucket& owned : ownership_.buckets()) buckets_.push_back({owned.first_stage, &owned.chunks});
  buckets_.push_back({layout.output_stage(), nullptr});
  gradients_unsent_ = weights_awaited_ = buckets_.size();
  if (cluster.size() == 1) return;

  own_share_gradient_ = new_share();
  share_gradient_ = own_share_gradient_;
  row_lists_ = device.buffer(DType::i32, table_.rows, 1);
  router_.emplace(cluster, device,
                  slots_for(std::ssize(buckets_), layout.trained_size() - (table_.frozen ? 0 : table_.size())));
  if (rounds_to_int8()) allocate_int8_state();
  for (size_t i = 1; i + 1 < buckets_.size(); ++i) {
    for (const Chunk& chunk : *buckets_[i].to_update) add_slices(buckets_[i], chunk, {});
  }
  reserve_scratch();
  set_input_ids({});
}

device::DeviceBuffer Exchange::new_share() const {
  return device_.zeros(DType::f32, 1, std::max<int64_t>(ownership_.share_size(rank_), 1));
}

void Exchange::allocate_int8_state() {
  error_chunks_ = chunks_of_group(ownership_, groups_, groups_.host_of(rank_));
  int64_t size = 1;
  for (const Chunk& chunk : error_chunks_) {
    if (chunk.owner == rank_) size = chunk.share_offset + chunk.size;
  }
  errors_ = device_.zeros(DType::f32, 1, size);
  sent_weights_ = new_share();
}

// Either bucket of the embedding may get all its rows.
void Exchange::reserve_scratch() {
  BucketSlices all_rows{};
  for (const Chunk& chunk : ownership_.embedding())
    add_slices(all_rows, chunk, row_lists_.row_range(0, chunk.size / table_.cols));
  for (size_t i = 0; i < buckets_.size(); ++i) {
    const std::vector<comm::Slice>& slices = (i == 0 || i + 1 == buckets_.size() ? all_rows : buckets_[i]).gradients;
    router_->reserve(slot_of(i), slices, wires_);
    if (rounds_to_int8()) router_->reserve(slot_of(i), slices, {wires_.gradients, comm::wire_of(weights_.type)});
  }
}

void Exchange::add_slices(BucketSlices& bucket, const Chunk& chunk, const Tensor& rows) const {
  const int64_t cols = rows ? table_.cols : chunk.size;
  const auto view = [&](const Tensor& flat, int64_t offset) { return flat.view(offset, chunk.size / cols, cols); };
  const auto own = [&](const Tensor& share) {
    return chunk.owner == rank_ ? view(share, chunk.share_offset) : Tensor{};
  };
  const auto handled = std::ranges::lower_bound(error_chunks_, chunk.offset, {}, &Chunk::offset);
  const Tensor error = errors_ && handled->owner == rank_ ? view(errors_, handled->share_offset) : Tensor{};
  bucket.gradients.push_back({chunk.owner, view(gradients_, chunk.gradient_offset), rows, own(share_gradient_), error});
  bucket.weights.push_back({chunk.owner, view(weights_, chunk.offset), rows, own(master_)});
}

void Exchange::set_input_ids(std::span<const int32_t> ids) {
  if (!router_ || table_.frozen) return;
  is_input_.assign(table_.rows, 0);
  std::fill_n(is_input_.begin(), 4, 1);  // any control id may start the decoder
  for (const int32_t id : ids) is_input_[id] = 1;
  for (const int32_t id : late_rows_) is_input_[id] = 1;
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
    const int slot = slot_of(gradients_unsent_ - 1);
    router_->finish(slot);
    router_->link().follow_device();
    router_->reduce(slot, buckets_[gradients_unsent_ - 1].gradients, wires_.gradients);
    router_->link().mark();
  }
}

void Exchange::finish_gradients() {
  if (!router_) return;
  send_gradients(model::ParameterLayout::input_stage);
  for (int slot = router_->slots() - 1; slot >= 0; --slot) router_->finish(slot);
  router_->link().hold_device_until(router_->link().mark());
  gradients_unsent_ = weights_awaited_ = buckets_.size();
}

void Exchange::gather_rows(const Tensor& table) {
  if (!router_) return;
  device::Link& link = router_->link();
  link.follow_device();
  router_->gather_rows(table);
  link.hold_device_until(link.mark());
}

// In int8 the working weights change only by what is sent.
void Exchange::update_weights(const std::function<void(const Chunk&, const Tensor&)>& update) {
  send_weights(wires_.weights, [&](const Chunk& chunk) {
    update(chunk, rounds_to_int8() ? master_.col_range(chunk.share_offset, chunk.size) : working_weights(chunk));
  });
  if (!overlap_) await_all_weights();
}

void Exchange::publish() {
  if (!own_master_) return;
  const Tensor& share = rounds_to_int8() ? sent_weights_ : master_;
  send_weights(rounds_to_int8() ? comm::wire_of(weights_.type) : wires_.weights, [&](const Chunk& chunk) {
    device_.run(device::Copy{working_weights(chunk), share.col_range(chunk.share_offset, chunk.size)});
  });
  await_all_weights();
}

void Exchange::send_weights(comm::Wire wire, const std::function<void(const Chunk&)>& update) {
  size_t received = 0;
  for (size_t i = 0; i < buckets_.size(); ++i) {
    if (buckets_[i].to_update != nullptr) {
      for (const Chunk& chunk : *buckets_[i].to_update) {
        if (chunk.owner == rank_) update(chunk);
      }
    }
    if (!router_) continue;
    if (i >= static_cast<size_t>(router_->slots())) receive_weights(received++);
    router_->link().follow_device();
    router_->spread(slot_of(i), buckets_[i].weights, wire);
    router_->link().mark();
  }
  if (!router_) return;
  while (received < buckets_.size()) receive_weights(received++);
  weights_awaited_ = 0;
}

void Exchange::receive_weights(size_t bucket) {
  router_->finish(slot_of(bucket));
  buckets_[bucket].weights_sent = router_->link().mark();
}

// Each group's errors are as large as the model. Those of many groups would dwarf the rest of a checkpoint, and losing
// them once changes one gradient by no more than its rounding.
std::vector<StoredBuffer> Exchange::stored_buffers() const {
  constexpr int most_groups_stored = 8;
  std::vector<StoredBuffer> buffers{{"", master_, ownership_.chunks()}};
  if (!rounds_to_int8()) return buffers;
  buffers.push_back({"optimizer.sent.", sent_weights_, ownership_.chunks(), true, ""});
  for (int group = 0; group < groups_.hosts() && groups_.hosts() <= most_groups_stored; ++group) {
    buffers.push_back(
        {fmt::format("optimizer.sender{}.error.", group), errors_, chunks_of_group(ownership_, groups_, group), true});
  }
  return buffers;
}

void Exchange::refresh_stored_buffers() {
  for (const Chunk& chunk : ownership_.chunks()) {
    if (rounds_to_int8() && chunk.owner == rank_)
      device_.run(device::Copy{sent_weights_.col_range(chunk.share_offset, chunk.size), working_weights(chunk)});
  }
}

void Exchange::await_weights(int stage) {
  for (; weights_awaited_ < buckets_.size() && buckets_[weights_awaited_].first_stage <= stage; ++weights_awaited_) {
    router_->link().hold_device_until(buckets_[weights_awaited_].weights_sent);
  }
}

}  // namespace nmt::train
