// The named models of --arch, each with the recipe that trains it.
#pragma once

#include "train/settings/setting_set.h"

namespace nmt::train {

struct Recipe {
  int64_t batch_tokens;
  OptimizerKind optimizer;
  double lr;
  Decay schedule;
  std::optional<int64_t> warmup;
  float beta2, epsilon, weight_decay, clip;
  std::optional<float> dropout;
  float attention_dropout, ffn_dropout;
  double enough_tokens;  // about where more training stops paying
  float beta1 = 0.9F;
};

Recipe recipe_of(Preset preset);
model::Conventions conventions_of(Preset preset);

// Each sets what the user has not.
void choose_shape(SettingSet& settings, Preset preset);
void choose_recipe(SettingSet& settings, const Recipe& recipe);

}  // namespace nmt::train
