#include "train/state/state_transfer.h"

#include <cstring>

#include "base/activity.h"
#include "checkpoint/upgrade.h"

namespace nmt::train {

using Way = device::Transfer::Way;
constexpr int64_t value_bytes = sizeof(float);

StateTransfer::StateTransfer(comm::Cluster& cluster, device::Device& device, const model::ParameterLayout& layout,
                             std::vector<StoredBuffer> buffers, bool in_background)
    : cluster_(cluster), device_(device), layout_(layout), buffers_(std::move(buffers)), in_background_(in_background) {
  for (const StoredBuffer& buffer : buffers_)
    copies_.push_back(buffer.is_held_by(cluster.rank()) && in_background ? allocate_pages(buffer.values.bytes())
                                                                         : Pages());
  // Getting fresh pages takes longer than filling them, so that is done now, and off the main thread.
  saving_ = std::async(std::launch::async, [this] {
    for (size_t i = 0; i < copies_.size(); ++i) {
      if (copies_[i]) std::memset(copies_[i].get(), 0, buffers_[i].values.bytes());
    }
  });
}

int64_t StateTransfer::checkpoint_bytes() const {
  return (layout_.parameter_count() + (std::ssize(buffers_) - 1) * layout_.trained_count()) *
         device::size_of(DType::f32);
}

std::vector<StateTransfer::Fragment> StateTransfer::fragments(const StoredBuffer& buffer,
                                                              const model::NamedParam& param) {
  if (param.frozen) return {};
  std::vector<Fragment> found;
  for (const Chunk& chunk : buffer.chunks) {
    const int64_t begin = std::max(chunk.offset, param.offset);
    const int64_t end = std::min(chunk.offset + chunk.size, param.offset + param.size());
    if (begin < end)
      found.push_back({chunk.owner, begin - param.offset, end - begin, chunk.share_offset + begin - chunk.offset});
  }
  return found;
}

void StateTransfer::initialize(uint64_t seed, const TwinRows& twin_rows) {
  std::vector<float> values;
  for (const StoredBuffer& buffer : buffers_) {
    if (!buffer.starts_as_weights()) continue;
    for (const model::NamedParam& param : layout_.tensors()) {
      for (const Fragment& fragment : fragments(buffer, param)) {
        if (fragment.holder != cluster_.rank()) continue;
        values.resize(param.size());
        model::initial_values(param, seed, values);
        if (&param == &layout_.input_embedding()) twin_rows.start_alike(values);
        device_.upload(buffer.values.col_range(fragment.offset, fragment.size), values.data() + fragment.start);
        note_activity();
      }
    }
  }
}

void StateTransfer::take_weights(std::span<const float> flat) {
  for (const Chunk& chunk : buffers_.front().chunks) {
    if (chunk.owner == cluster_.rank())
      device_.upload(buffers_.front().values.col_range(chunk.share_offset, chunk.size), &flat[chunk.offset]);
  }
}

void StateTransfer::load(const checkpoint::Checkpoint* checkpoint, bool weights_only, uint64_t seed) {
  device::Peers& peers = cluster_.peers(comm::Channel::control);
  std::vector<float> values;
  for (const StoredBuffer& buffer : buffers_) {
    if (weights_only && !buffer.starts_as_weights()) continue;
    for (const model::NamedParam& param : layout_.tensors()) {
      if (param.frozen) continue;
      values.resize(param.size());
      if (weights_only && param.is_adapter()) {
        model::initial_values(param, seed, values);
      } else if (checkpoint != nullptr && weights_only) {
        checkpoint->read_parameter(param, values);
      } else if (checkpoint != nullptr) {
        const bool lacks = buffer.may_lack && checkpoint->find(buffer.prefix + param.name) == nullptr;
        const std::optional<std::string> prefix =
            lacks ? buffer.substitute : checkpoint::prefix_in(*checkpoint, buffer.prefix, param.name);
        prefix ? checkpoint->read_stored(param, values, *prefix) : values.assign(param.size(), 0);
      }
      for (const Fragment& fragment : fragments(buffer, param)) {
        const float* part = values.data() + fragment.start;
        if (fragment.holder == cluster_.rank()) {
          if (!cluster_.is_root()) peers.transfer(Way::receive, 0, part, fragment.size * value_bytes);
          device_.upload(buffer.values.col_range(fragment.offset, fragment.size), part);
        } else if (cluster_.is_root()) {
          peers.transfer(Way::send, fragment.holder, part, fragment.size * value_bytes);
        }
      }
    }
  }
}

void StateTransfer::save(Save save) {
  finish_save();
  if (!in_background_) return gather_and_write(save);
  device::Ticket copied = 0;
  for (size_t i = 0; i < buffers_.size(); ++i) {
    if (copies_[i]) copied = device_.download(copies_[i].get(), buffers_[i].values);
  }
  device_.finish(copied);
  saving_ = std::async(std::launch::async, [this, save = std::move(save)] { gather_and_write(save); });
}

std::span<const float> StateTransfer::values_of(size_t buffer, const Fragment& fragment,
                                                std::vector<float>& room) const {
  if (in_background_)
    return {static_cast<const float*>(copies_[buffer].get()) + fragment.offset, static_cast<size_t>(fragment.size)};
  room.resize(fragment.size);
  device_.download_now(room.data(), buffers_[buffer].values.col_range(fragment.offset, fragment.size));
  return room;
}

void StateTransfer::gather_and_write(const Save& save) const {
  device::Peers& peers = cluster_.peers(comm::Channel::checkpoints);
  std::optional<checkpoint::CheckpointWriter> writer;
  if (cluster_.is_root()) {
    std::vector<std::string> prefixes;
    for (const StoredBuffer& buffer : std::span(buffers_).subspan(1)) prefixes.push_back(buffer.prefix);
    writer.emplace(save.path, save.header, layout_, save.lexicon, checkpoint::Storage::fp32, prefixes);
    save.before();
  }
  std::vector<float> values;
  for (size_t i = 0; i < buffers_.size(); ++i) {
    for (const model::NamedParam& param : layout_.tensors()) {
      if (param.frozen && i == 0 && writer) {
        save.frozen->read(param, values);
        writer->append(values);
      }
      for (const Fragment& fragment : fragments(buffers_[i], param)) {
        if (fragment.holder == cluster_.rank()) {
          const std::span<const float> own = values_of(i, fragment, values);
          writer ? writer->append(own) : peers.transfer(Way::send, 0, own.data(), fragment.size * value_bytes);
        } else if (writer) {
          values.resize(fragment.size);
          peers.transfer(Way::receive, fragment.holder, values.data(), fragment.size * value_bytes);
          writer->append(values);
        }
      }
    }
  }
  if (!writer) return;
  writer->commit();
  save.after();
}

void StateTransfer::finish_save() {
  if (!saving_.valid()) return;
  device::Peers& peers = cluster_.peers(comm::Channel::checkpoints);
  peers.set_urgent(true);
  saving_.get();
  peers.set_urgent(false);
}

void StateTransfer::check_save() {
  if (saving_.valid() && saving_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) saving_.get();
}

}  // namespace nmt::train
