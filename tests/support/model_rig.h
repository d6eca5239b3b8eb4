// A small model with random weights on the test device.
#pragma once

#include "model/model.h"
#include "support/devices.h"

namespace nmt::test {

model::ModelConfig small_config(bool pre_norm);
// Transformers and LSTMs with either norm; the last LSTM has neither attention nor readout, and a decoder layer more
// than it has encoder cells. Then two Transformers that between them depart from every default convention,
// and one with an SSRU and an embedding for each side.
std::vector<model::ModelConfig> small_configs();

// Random sentences of these (source, target) lengths. The examples point into the object.
struct RandomExamples {
  RandomExamples(int32_t vocabulary, const std::vector<std::pair<int, int>>& lengths);
  std::vector<int32_t> targets() const;  // end to end

  std::vector<std::vector<int32_t>> sentences;
  std::vector<model::Example> examples;
};

class ModelRig {
 public:
  explicit ModelRig(const model::ModelConfig& config, DType type = DType::f32, int64_t arena_bytes = 8 << 20);

  // A forward pass over the current `values`, with no dropout.
  model::Pass pass();
  // The summed smoothed loss. If `gradient` is given, it is set to the loss's gradient.
  double loss(std::span<const model::Example> examples, model::DropoutRates dropout,
              std::vector<float>* gradient = nullptr);

  std::unique_ptr<model::Model> model;
  std::vector<float> values;  // the flat weights; biases and gains are random too
  model::StageListener* listener = nullptr;
  // For loss().
  float smoothing = 0.1F;
  model::SoftmaxSample sample;

 private:
  device::Arena arena_;
  device::DeviceBuffer wide_;
  model::Weights weights_;
};

}  // namespace nmt::test
