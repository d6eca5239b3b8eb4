// The arithmetic of a pair, in multiply-adds.
#pragma once

#include "corpus/batch_plan.h"
#include "model/config.h"
#include "train/settings/settings.h"

namespace nmt::train {

// With the whole softmax, as in validation.
corpus::PairCost pair_cost(const model::ModelConfig& config);
// With the softmax that these settings train.
corpus::PairCost training_cost(const model::ModelConfig& config, const Settings& settings);

}  // namespace nmt::train
