#include "support/model_rig.h"

#include <array>

namespace nmt::test {

ModelConfig small_config(bool pre_norm) {
  return {.vocabulary = 23,
          .encoder_layers = 2,
          .decoder_layers = 2,
          .width = 12,
          .ffn = 20,
          .heads = 2,
          .pre_norm = pre_norm,
          .max_length = 24};
}

std::vector<ModelConfig> small_configs() {
  return {small_config(true),
          small_config(false),
          {23, 2, 2, 12, 20, 2, true, 24, true},
          {23, 1, 3, 12, 0, 0, false, 24, true}};
}

RandomExamples::RandomExamples(int32_t vocabulary, const std::vector<std::pair<int, int>>& lengths) {
  Random random(lengths.size());
  for (const auto& [source, target] : lengths) {
    for (const int length : {source, target}) {
      for (int32_t& id : sentences.emplace_back(length)) id = 4 + static_cast<int32_t>(random.below(vocabulary - 4));
    }
  }
  for (size_t i = 0; i < sentences.size(); i += 2) examples.push_back({sentences[i], sentences[i + 1], random.next()});
}

ModelRig::ModelRig(const ModelConfig& config, DType type)
    : model(make_model(config)),
      values(model->layout().size()),
      arena_(device(), 8 << 20),
      wide_(device().buffer(DType::f32, 1, model->layout().size())),
      weights_(device().buffer(type, 1, model->layout().size())) {
  model->place(device());
  for (NamedParam tensor : model->layout().tensors()) {
    if (tensor.is_vector) tensor.init.spread = 0.3F;
    initial_values(tensor, 1, std::span(values).subspan(tensor.offset, tensor.size()));
  }
}

Pass ModelRig::pass() {
  device().upload(wide_, values.data());
  device().run(Copy{weights_, wide_});
  return {.device = device(), .arena = arena_, .weights = weights_, .listener = listener};
}

double ModelRig::loss(std::span<const Example> examples, DropoutRates dropout, std::vector<float>* gradient) {
  const Arena::Scope scope(arena_);
  const DeviceBuffer totals = device().zeros(DType::f32, 1, 2), state = put_state({});
  const DeviceBuffer gradients = device().zeros(DType::f32, 1, weights_.cols);
  Pass one = pass();
  one.dropout = dropout;
  Objective objective{.totals = totals, .smoothing = 0.1F};
  if (gradient != nullptr) {
    one.gradients = gradients;
    objective.state = state;
  }
  model->compute_loss(one, BatchPacker().pack(device(), arena_, examples), objective);
  if (gradient != nullptr) {
    gradient->resize(values.size());
    device().download_now(gradient->data(), gradients);
  }
  std::array<float, 2> sums{};
  device().download_now(sums.data(), totals);
  return sums[0];
}

}  // namespace nmt::test
