// One rank's copy of the model: its working weights, its gradient, and the micro-batches that add to that.
#pragma once

#include "corpus/batch_plan.h"
#include "corpus/batch_stream.h"
#include "model/model.h"

namespace nmt::train {

// The most tokens a micro-batch, up to the device's own choice, whose activations fit in `bytes`.
// With `sampled`, the activations leave room for any SoftmaxSample.
int64_t fit_micro_tokens(model::Model& model, const device::DeviceTraits& traits, DType precision, int64_t bytes,
                         bool sampled);
int64_t activation_bytes(model::Model& model, const device::DeviceTraits& traits, DType precision, int64_t micro_tokens,
                         bool sampled);

class Replica {
 public:
  Replica(device::Device& device, model::Model& model, DType precision, int64_t micro_tokens, bool sampled = false);

  device::Device& device() const { return device_; }
  model::Model& model() const { return model_; }
  // The flat buffer, which updaters write.
  const Tensor& weights() const { return weights_.flat(); }
  // For passes from outside. They see what was written before the latest call of this, compute_gradient() or
  // compute_loss(), and nothing may have been written since.
  const model::Weights& model_weights() {
    weights_.changed();
    return weights_;
  }
  Tensor trained_gradients() const { return gradients_.col_range(0, model_.layout().trained_size()); }

  // Of which part of the gradient to take the squared norm as well, to measure its noise.
  // For `first_micro_batch` there are at least two, if the pairs allow.
  enum class Probe : uint8_t { none, first_micro_batch, whole_gradient };

  struct Work {
    std::span<const corpus::PairView> pairs;
    size_t first_index = 0;  // of `pairs` within the whole update
    uint64_t update_key = 0;
    model::DropoutRates dropout;
    const model::SoftmaxSample* sample = nullptr;  // of the whole update
    Probe probe = Probe::none;
    model::Objective objective;
  };

  // Sets the gradient to that of the pairs, in as many micro-batches as it takes.
  // `listener` hears of weights in every micro-batch, and of gradients in the last.
  void compute_gradient(const Work& work, model::StageListener* listener);

  // The result of the latest gradient's probe, and the target tokens of that part: 0 if it had none.
  const Tensor& probed_squares() const { return probed_squares_; }
  int64_t probed_tokens() const { return probed_tokens_; }

  // Adds up the loss, with no dropout.
  void compute_loss(std::span<const corpus::PairView> pairs, const model::Objective& objective);

 private:
  void run_micro_batches(const Work& work, const Tensor& gradients, model::StageListener* listener);

  device::Device& device_;
  model::Model& model_;
  int64_t micro_tokens_;
  model::Weights weights_;
  device::DeviceBuffer gradients_, probed_squares_;
  int64_t probed_tokens_ = 0;
  device::Arena arena_;
  model::BatchPacker packer_{model_.config()};
  std::vector<model::Example> examples_;
};

}  // namespace nmt::train
