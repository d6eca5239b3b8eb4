// Moves an update between the ranks, bucket by bucket, while they compute: gradients to their owners while the backward
// pass goes on, and new weights from their owners while the next forward pass does.
#pragma once

#include <functional>
#include <optional>

#include "comm/router.h"
#include "model/pass.h"
#include "train/update/ownership.h"

namespace nmt::train {

// An fp32 buffer of the ranks that a checkpoint holds, as a tensor for each parameter under `prefix`.
struct StoredBuffer {
  std::string prefix;
  Tensor values;                          // this rank's part
  std::vector<Chunk> chunks;              // who has each part, and at which `share_offset` of their `values`
  bool may_lack = false;                  // then a checkpoint without it gives the substitute, or else zeros
  std::optional<std::string> substitute;  // a prefix

  bool is_held_by(int rank) const { return std::ranges::find(chunks, rank, &Chunk::owner) != chunks.end(); }
  bool starts_as_weights() const { return prefix.empty() || substitute == ""; }
};

// The tied embedding would be the last gradient to be finished and the first weight to be needed. But that holds only
// for the rows of the tokens in the batch. All other rows are finished first, by the output layer, and needed last.
// So the two kinds of row travel apart, as the first and the last bucket, and only the batch's rows are exposed.
//
// In int8, nothing that rounding leaves out is lost. A sender adds it to its next gradient. An owner sends how far the
// working weights are from its master weights, which includes it.
//
// With one rank, nothing moves.
class Exchange {
 public:
  struct Options {
    comm::Wires wires;
    bool overlap = true;
    bool weights_are_master = false;
    std::span<const int32_t> late_rows;  // of the embedding: those that are finished last, whatever the batch
  };

  // About the most device memory that one of these takes, if there are several ranks.
  static int64_t device_bytes(const model::ParameterLayout& layout, int ranks, comm::Wire wire);

  // `weights` is the flat buffer, and `gradients` the trained part of its own.
  Exchange(comm::Cluster& cluster, device::Device& device, const model::ParameterLayout& layout, const Tensor& weights,
           const Tensor& gradients, const Options& options);

  const Ownership& ownership() const { return ownership_; }
  // Zeros, in the size of this rank's share.
  device::DeviceBuffer new_share() const;
  // Of this rank's share, in fp32.
  const Tensor& master() const { return master_; }
  // The gradient of this rank's share, summed over all ranks, after finish_gradients().
  const Tensor& share_gradient() const { return share_gradient_; }

  // Names every id that the next update looks up, on any rank, apart from the end of sentence and the hidden word.
  // Call it while nothing is on its way.
  void set_input_ids(std::span<const int32_t> ids);

  // The gradients of this stage and all later ones are final.
  void send_gradients_from(int stage);
  // Sends what is left, and makes the device wait for the sums.
  void finish_gradients();

  // Fills the other ranks' rows of `table`, and makes the device wait for them.
  void gather_rows(const Tensor& table);

  // Calls `update` on each chunk of this rank, and sends the new weights on their way. It must update that part of the
  // master weights, and copy it to `weights`.
  void update_weights(const std::function<void(const Chunk&, const Tensor& weights)>& update);
  // Sets every rank's working weights, once the stored buffers are filled.
  void publish();
  // Makes the device wait for the weights of this stage and all earlier ones.
  void await_weights(int stage);
  void await_all_weights() { await_weights(buckets_.back().first_stage); }

  // The master weights, and what int8 carries from one update to the next.
  std::vector<StoredBuffer> stored_buffers() const;
  // Call it before those are saved, once the weights have arrived.
  void refresh_stored_buffers();

  double held_seconds() { return router_ ? router_->link().held_seconds() : 0; }
  comm::Traffic traffic() const { return router_ ? router_->traffic() : comm::Traffic{}; }

 private:
  // What travels together: the batch's embedding rows, a bucket of Ownership, or the other embedding rows.
  struct BucketSlices {
    int first_stage;
    const std::vector<Chunk>* to_update;  // before it is sent
    std::vector<comm::Slice> gradients, weights;
    device::Ticket weights_sent = 0;
  };

  bool rounds_to_int8() const { return router_ && wires_.gradients == comm::Wire::int8; }
  Tensor working_weights(const Chunk& chunk) const { return weights_.col_range(chunk.offset, chunk.size); }
  int slot_of(size_t bucket) const { return static_cast<int>(bucket) % router_.value().slots(); }

  void allocate_int8_state();
  // `rows` is absent for a whole chunk.
  void add_slices(BucketSlices& bucket, const Chunk& chunk, const Tensor& rows) const;
  void reserve_scratch();
  void send_gradients(int stage);
  void send_weights(comm::Wire wire, const std::function<void(const Chunk&)>& update);
  void receive_weights(size_t bucket);

  device::Device& device_;
  int rank_;
  comm::Topology groups_;
  comm::Wires wires_;
  bool overlap_;
  Ownership ownership_;
  model::Param table_;
  std::span<const int32_t> late_rows_;
  Tensor weights_, gradients_, share_gradient_, master_;
  device::DeviceBuffer own_share_gradient_, own_master_, row_lists_;
  // For int8: the errors of the chunks that this rank sends for its group, and its share of the working weights.
  device::DeviceBuffer errors_, sent_weights_;
  std::vector<Chunk> error_chunks_;
  std::vector<BucketSlices> buckets_;
  size_t gradients_unsent_, weights_awaited_;  // counts of buckets
  std::vector<uint8_t> is_input_;
  std::vector<int32_t> rows_;
  std::optional<comm::Router> router_;
};

}  // namespace nmt::train
