// A model as a Hugging Face folder, which stock transformers loads: pre-norm as M2M100, and post-norm as FSMT.
#pragma once

#include "checkpoint/checkpoint.h"

namespace nmt::convert {

// Why this model cannot be exported, with the cure; empty if it can.
// With `segmented` the folder would take tokens between spaces, as it does for a model with no tokenizer.
std::string export_obstacle(const model::ModelConfig& config, const tokenizer::Lexicon& lexicon,
                            bool segmented = false);

// The folder appears whole or not at all, and replaces only an earlier export. Returns a description of it.
std::string export_model(const checkpoint::Checkpoint& checkpoint, const std::string& folder, bool segmented);

}  // namespace nmt::convert
