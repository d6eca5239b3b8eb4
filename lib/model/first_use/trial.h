// A little of a model's work, on made-up weights and sentences, whose results can be compared between two devices.
#pragma once

#include "model/model.h"

namespace nmt::model {

// What a device is about to do with a model.
enum class Use : uint8_t { translation, training, sampled_training };
constexpr std::array<std::string_view, 3> names_of(Use /*any*/) {
  return {"translation", "training", "training with a sampled softmax"};
}

// The same kind of model with one layer a side and few tokens. Only the largest get narrower, and the smallest wider.
ModelConfig cut_down(ModelConfig config);

// One result of a trial, such as a parameter's gradient.
struct Reading {
  enum class Kind : uint8_t { loss, prediction, gradient };

  Kind kind;
  std::string name;
  std::vector<float> values;
};

// The length of the difference, as a share of the length of `expected`. NaN if either holds one.
double relative_error(const Reading& found, const Reading& expected);
// The most of that which rounding to this type explains.
double tolerance_of(const Reading& reading, DType type);

class Trial {
 public:
  using Reader = std::function<void(const Reading&)>;

  // `config` is cut down. It computes in `type`.
  Trial(Device& device, const ModelConfig& config, DType type, Use use);

  // The loss of a batch, and for training its gradient.
  void pass(const Reader& reader);
  // The same, after enough passes with another argument that a GPU replays it as a graph. Call it after pass().
  void replayed_pass(const Reader& reader);
  void decode(const Reader& reader);

 private:
  Pass begin_pass() { return {.device = device_, .arena = arena_, .weights = &weights_}; }
  void make_weights();
  // A rehearsal has another weight, and another place for its totals.
  void make_pass(bool is_rehearsal);
  std::vector<float> download(const Tensor& tensor);

  Device& device_;
  std::unique_ptr<Model> model_;
  Weights weights_;
  Arena arena_{device_};
  DeviceBuffer totals_;
  DeviceBuffer token_nll_;                    // only for translation
  DeviceBuffer state_, gradients_, squares_;  // only for training
  std::vector<std::vector<int32_t>> sentences_;
  std::vector<Example> examples_;  // of those
  SoftmaxSample sample_;
};

}  // namespace nmt::model
