// The layouts in which transformers keeps a translation model. Each is a value of our ModelConfig, a config.json that
// says the same, and a table of tensor names.
#pragma once

#include "convert/json_file.h"
#include "model/config.h"
#include "model/parameters.h"

namespace nmt::convert {

using Record = nlohmann::ordered_json;

enum class Layout : uint8_t {
  m2m100,  // also NLLB, and our other pre-norm models
  marian,
  t5,          // also our models with relative positions
  fsmt,        // our post-norm models
  own_marian,  // the same, with tables of positions and embeddings that make a Marian model compute them
};

// Our parameters that have a row, or an entry, for each token.
constexpr std::string_view embedding_param = "model.shared.weight", source_embedding_param = "model.source.weight",
                           output_param = "model.output.weight", output_bias_param = "model.output.bias";

// In the config.json of every export.
constexpr int export_version = 1;
constexpr const char* export_version_key = "nmt_export_version";
constexpr const char* export_traits_key = "nmt_traits";

// The ids of a model in that layout. The decoder starts from one of the others.
struct ForeignIds {
  int32_t vocabulary = 0;
  std::optional<int32_t> bos;
  int32_t pad = 0, eos = 0, start = 0;
};

// Both refuse by name what they do not know.
Layout read_layout(const JsonFile& config);
// It leaves out what the tokenizer and the tensors decide: vocabulary, control ids, maximum length, and the output
// layer.
model::ModelConfig read_model_config(const JsonFile& config, Layout layout);

// `positions` is the length of a table of sinusoids.
Record model_record(const model::ModelConfig& config, Layout layout, const ForeignIds& ids, int32_t positions);
Record control_record(const ForeignIds& ids);

// The names that the embedding may have, with the usual one first.
std::vector<std::string> embedding_names(Layout layout);
std::string output_name(Layout layout);
std::string foreign_name(const model::NamedParam& param, const model::ModelConfig& config, Layout layout);
// Whether a tensor that is no parameter of ours may be left out, as transformers never reads it or computes it anew.
bool is_needless(std::string_view name, Layout layout);

// Whether it is one of those above.
bool is_by_token(const model::NamedParam& param);

}  // namespace nmt::convert
