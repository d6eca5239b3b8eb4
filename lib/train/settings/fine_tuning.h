// The recipe for training a given model further, which follows from that model and the size of the corpus.
#pragma once

#include "train/settings/choices.h"
#include "train/settings/presets.h"

namespace nmt::train {

// Whether nmt-train began this model, so that the recipe of its preset is known to suit it.
bool has_own_preset(const checkpoint::CheckpointHeader& origin);

// `recipe` is that of the model's preset.
Recipe recipe_for_own_model(Recipe recipe, const CorpusSize& corpus);
Recipe recipe_for_imported_model(const checkpoint::Checkpoint& origin, const CorpusSize& corpus);

}  // namespace nmt::train
