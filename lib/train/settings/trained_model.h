// The model that a run's settings describe.
#pragma once

#include "model/model.h"
#include "train/settings/settings.h"

namespace nmt::train {

// `base` with the sizes that the settings give. Its other properties have no flags.
model::ModelConfig model_of(const Settings& settings, model::ModelConfig base);

// With the frozen parameters and the adapters that the settings ask for.
std::unique_ptr<model::Model> make_trained_model(model::ModelConfig config, const Settings& settings);
// Throws UsageError if a pattern of --freeze matches nothing, or if nothing is left to train.
void check_frozen(const model::ModelConfig& config, const Settings& settings);

}  // namespace nmt::train
