#include "support/model_rig.h"

#include <array>

namespace nmt::test {

model::ModelConfig small_config(bool pre_norm) {
  return {.vocabulary = 23,
          .encoder_layers = 2,
          .decoder_layers = 2,
          .width = 12,
          .ffn = 20,
          .heads = 2,
          .norm = pre_norm ? model::NormPlace::pre : model::NormPlace::post,
          .max_length = 24};
}

std::vector<model::ModelConfig> small_configs() {
  model::ModelConfig like_t5 = small_config(true), like_marian = small_config(false);
  like_t5.conventions = {.norm_kind = model::NormKind::rms,
                         .activation = device::Activation::gelu_tanh,
                         .gated = true,
                         .biases = false,
                         .positions = model::Positions::relative,
                         .relative_buckets = 8,
                         .relative_reach = 6,
                         .head_width = 5,
                         .scaled_attention = false,
                         .scaled_embedding = false,
                         .scaled_output = true,
                         .final_dropout = true,
                         .tied_output = false,
                         .has_bos = false,
                         .decoder_start = 3};
  like_marian.conventions = {.activation = device::Activation::swish,
                             .positions = model::Positions::marian,
                             .first_position = 0,
                             .output_bias = true,
                             .has_bos = false,
                             .fixed_padding = true,
                             .decoder_start = 1};
  model::ModelConfig like_firefox = like_marian;
  like_firefox.architecture = model::Architecture::ssru;
  like_firefox.conventions.tied_source = false;
  return {small_config(true),
          small_config(false),
          {23, 2, 2, 12, 20, 2, model::NormPlace::pre, 24, model::Architecture::lstm},
          {23, 1, 3, 12, 0, 0, model::NormPlace::post, 24, model::Architecture::lstm},
          like_t5,
          like_marian,
          like_firefox};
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

std::vector<int32_t> RandomExamples::targets() const {
  std::vector<int32_t> ids;
  for (const model::Example& example : examples) ids.insert(ids.end(), example.target.begin(), example.target.end());
  return ids;
}

ModelRig::ModelRig(const model::ModelConfig& config, DType type, int64_t arena_bytes)
    : model(model::make_model(config)),
      values(model->layout().size()),
      arena_(test_device(), arena_bytes),
      wide_(test_device().buffer(DType::f32, 1, model->layout().size())),
      weights_(test_device(), model->layout(), type) {
  model->place(test_device());
  for (model::NamedParam tensor : model->layout().tensors()) {
    if (tensor.is_base) continue;
    if (tensor.role == model::Role::vector || tensor.role == model::Role::up) tensor.init.spread = 0.3F;
    model::initial_values(tensor, 1, std::span(values).subspan(tensor.offset, tensor.size()));
  }
}

model::Pass ModelRig::pass() {
  test_device().upload(wide_, values.data());
  test_device().run(device::Copy{weights_.flat(), wide_});
  weights_.changed();
  return {.device = test_device(), .arena = arena_, .weights = &weights_, .listener = listener};
}

double ModelRig::loss(std::span<const model::Example> examples, model::DropoutRates dropout,
                      std::vector<float>* gradient) {
  const device::Arena::Scope scope(arena_);
  const device::DeviceBuffer totals = test_device().zeros(DType::f32, 1, 2), state = put_state({});
  const device::DeviceBuffer gradients = test_device().zeros(DType::f32, 1, wide_.cols);
  model::Pass one = pass();
  one.dropout = dropout;
  model::Objective objective{.totals = totals, .smoothing = smoothing};
  if (gradient != nullptr) {
    one.gradients = gradients;
    objective.state = state;
  }
  model->compute_loss(one, model::BatchPacker(model->config()).pack(test_device(), arena_, examples, 0, &sample),
                      objective);
  if (gradient != nullptr) {
    gradient->resize(values.size());
    test_device().download_now(gradient->data(), gradients);
  }
  std::array<float, 2> sums{};
  test_device().download_now(sums.data(), totals);
  return sums[0];
}

}  // namespace nmt::test
