// How Marian describes a Transformer: its settings, and the names and shapes of its tensors.
#pragma once

#include "convert/toolkit_settings.h"
#include "model/config.h"
#include "model/parameters.h"

namespace nmt::convert {

// Refuses by name what it does not know. It leaves out the vocabulary.
model::ModelConfig read_marian_config(const ToolkitSettings& settings);
// The rows of the source's and the target's tables.
std::array<int32_t, 2> marian_vocabulary_sizes(const ToolkitSettings& settings);

// Whether Marian computes this model as we do.
bool suits_marian(const model::ModelConfig& config);
// As YAML.
std::string marian_settings(const model::ModelConfig& config, std::array<int32_t, 2> vocabulary_sizes);

std::string marian_name(const model::NamedParam& param, const model::ModelConfig& config);
// A vector is a row, and a matrix is [inputs, outputs]. `tokens` is the size of the vocabulary of a table's side.
std::vector<int64_t> marian_shape(const model::NamedParam& param, int64_t tokens);

}  // namespace nmt::convert
