// What layers work with during one pass over a batch: the device, the weights, and memory for activations.
#pragma once

#include "device/arena.h"
#include "model/weights.h"

namespace nmt::model {

using namespace device;  // Models are written in its ops.

struct DropoutRates {
  float residual = 0;
  float attention = 0;
  float ffn = 0;
  float word = 0;  // applied as the batch is packed
  float source_embedding = residual;
  float target_embedding = residual;
  float decoder_result = 0;  // of a Transformer, unless its conventions put the residual's rate there
};

// A dropout site of its own for the layer that owns this parameter.
inline uint32_t dropout_site(const Param& param) {
  const auto site = static_cast<uint32_t>(param.offset / ParameterLayout::alignment);
  return param.is_base ? ~site : site;
}

// Told of the stages of ParameterLayout as a pass reaches them.
class StageListener {
 public:
  virtual ~StageListener() = default;
  // In rising order, before the stage's weights are read.
  virtual void weights_needed(int stage) = 0;
  // In falling order, after the pass's last addition to the stage's gradient.
  virtual void gradient_done(int stage) = 0;
};

struct Pass {
  Device& device;
  Arena& arena;
  const Weights* weights;  // in the type that the pass computes in
  Tensor gradients;        // one fp32 row, which the pass adds to; absent for a forward pass alone
  DropoutRates dropout;
  StageListener* listener = nullptr;

  Tensor weight(const Param& param) const { return weights->values(param); }
  PackedMatrix* packed(const Param& param) const { return weights->packed(param); }
  // Of a frozen parameter, only if it is a vector.
  Tensor gradient(const Param& param) const {
    const int64_t offset = param.gradient_offset + (param.frozen ? gradients.cols : 0);
    return param ? gradients.view(offset, param.rows, param.cols) : Tensor{};
  }

  Tensor take(int64_t rows, int64_t cols) const { return arena.take(weights->type(), rows, cols); }
  Tensor take_like(const Tensor& other) const { return take(other.rows, other.cols); }
  void run(const Op& op) const { device.run(op); }

  void need(int stage) const {
    if (listener != nullptr) listener->weights_needed(stage);
  }
  void done(int stage) const {
    if (listener != nullptr) listener->gradient_done(stage);
  }
};

}  // namespace nmt::model
