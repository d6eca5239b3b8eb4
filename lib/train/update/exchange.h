// Moves an update between the ranks, bucket by bucket, while they compute: gradients to their owners while the backward
// pass goes on, and new weights from their owners while the next forward pass does.
#pragma once

#include <optional>

#include "comm/router.h"
#include "model/pass.h"
#include "train/update/ownership.h"

namespace nmt::train {

// The tied embedding would be the last gradient to be finished and the first weight to be needed. But that holds only
// for the rows of the tokens in the batch. All other rows are finished first, by the output layer, and needed last.
// So the two kinds of row travel apart, as the first and the last bucket, and only the batch's rows are exposed.
//
// With one rank, nothing moves.
class Exchange {
 public:
  struct Options {
    DType wire = DType::f32;
    bool overlap = true;
  };

  // `weights` is the flat buffer, and `gradients` the trained part of its own.
  Exchange(comm::Cluster& cluster, device::Device& device, const model::ParameterLayout& layout, const Tensor& weights,
           const Tensor& gradients, const Options& options);

  const Ownership& ownership() const { return ownership_; }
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

  // Calls `update` on each chunk of this rank, and sends the new weights on their way.
  void update_weights(const std::function<void(const Chunk&)>& update);
  // Makes the device wait for the weights of this stage and all earlier ones.
  void await_weights(int stage);
  void await_all_weights() { await_weights(buckets_.back().first_stage); }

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

  // `rows` is absent for a whole chunk.
  void add_slices(BucketSlices& bucket, const Chunk& chunk, const Tensor& rows) const;
  void reserve_scratch();
  void send_gradients(int stage);

  device::Device& device_;
  int rank_;
  bool overlap_;
  Ownership ownership_;
  model::Param table_;
  Tensor weights_, gradients_, share_gradient_;
  device::DeviceBuffer own_share_gradient_, row_lists_;
  std::vector<BucketSlices> buckets_;
  size_t gradients_unsent_, weights_awaited_;  // counts of buckets
  device::Ticket gradients_sent_ = 0;
  std::vector<uint8_t> is_input_;
  std::vector<int32_t> rows_;
  std::optional<comm::Router> router_;
};

}  // namespace nmt::train
