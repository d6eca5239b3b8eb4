#include "train/plan/presets.h"

namespace nmt::train {
namespace {

struct Shape {
  int32_t layers, width, ffn, heads;
};

struct PresetRow {
  Shape shape;
  Recipe recipe;
};

using enum OptimizerKind;
using enum Decay;
constexpr auto fitted = std::nullopt;  // to the run, as `auto` is on the command line

// In the order of Preset. `base` is OpenSeq2Seq's recipe, and `big` that of Ott et al. 2018 for 8 GPUs. The others are
// tuned on Multi30k. The sizes, batch, rate and limit of `auto` are only where model_size.h starts from.
// clang-format off
constexpr std::array<PresetRow, 6> preset_rows{{
    // shape               batch         lr        schedule      warm-up beta2   epsilon decay  clip dropouts            tokens
    {{4, 128,  256,  4},  {2048,  muon,  0.006,    linear,       fitted, 0.98F,  1e-8F,  0.15F, 1,   fitted, 0,    0,    15e6}},
    {{3, 256,  1024, 4},  {3072,  adamw, 0.002,    linear,       fitted, 0.98F,  1e-8F,  0.05F, 1,   fitted, 0,    0,    300e6}},
    {{6, 512,  2048, 8},  {25000, adamw, 0.000988, inverse_sqrt, 8000,   0.997F, 1e-9F,  0,     0,   0.1F,   0.1F, 0.1F, 2.5e9}},
    {{6, 1024, 4096, 16}, {28672, adamw, 0.0005,   inverse_sqrt, 4000,   0.98F,  1e-8F,  0,     0,   0.3F,   0.1F, 0,    5e9}},
    {{2, 128,  256,  2},  {2048,  muon,  0.006,    linear,       fitted, 0.98F,  1e-8F,  0.15F, 1,   fitted, 0,    0,    15e6}},
    {{4, 128,  512,  4},  {2048,  muon,  0.006,    linear,       fitted, 0.98F,  1e-8F,  0.15F, 1,   fitted, 0,    0,    15e6}}}};
// clang-format on

}  // namespace

Recipe recipe_of(Preset preset) { return preset_rows.at(static_cast<size_t>(preset)).recipe; }

// Biases by distance tell neighbours apart from the first update, which sinusoids must learn to do. The rest is what
// makes the model a T5 for transformers and CTranslate2, and costs nothing.
model::Conventions conventions_of(Preset preset) {
  if (preset != Preset::automatic) return {};
  return {.norm_kind = model::NormKind::rms,
          .biases = false,
          .positions = model::Positions::relative,
          .first_position = 0,
          .relative_buckets = 32,
          .relative_reach = 64};
}

void choose_shape(SettingSet& settings, Preset preset) {
  const Shape& shape = preset_rows.at(static_cast<size_t>(preset)).shape;
  settings.choose(&Settings::layers, shape.layers);
  settings.choose(&Settings::decoder_layers, settings->layers);
  settings.choose(&Settings::width, shape.width);
  settings.choose(&Settings::ffn, shape.ffn);
  settings.choose(&Settings::heads, shape.heads);
}

void choose_recipe(SettingSet& settings, const Recipe& recipe) {
  settings.choose(&Settings::batch_tokens, recipe.batch_tokens);
  settings.choose(&Settings::optimizer, recipe.optimizer);
  settings.choose(&Settings::lr, recipe.lr);
  settings.choose(&Settings::schedule, recipe.schedule);
  settings.choose(&Settings::warmup, recipe.warmup);
  settings.choose(&Settings::beta1, recipe.beta1);
  settings.choose(&Settings::beta2, recipe.beta2);
  settings.choose(&Settings::epsilon, recipe.epsilon);
  settings.choose(&Settings::weight_decay, recipe.weight_decay);
  settings.choose(&Settings::clip, recipe.clip);
  settings.choose(&Settings::softmax_share, 1);
  settings.choose(&Settings::dropout, recipe.dropout);
  // So that --dropout 0 means no dropout at all.
  const float most = settings->dropout.value_or(1);
  settings.choose(&Settings::attention_dropout, std::min(recipe.attention_dropout, most));
  settings.choose(&Settings::ffn_dropout, std::min(recipe.ffn_dropout, most));
}

}  // namespace nmt::train
