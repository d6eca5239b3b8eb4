#include "convert/import.h"

#include <algorithm>
#include <cmath>

#include "base/atomic_folder.h"
#include "convert/fairseq.h"
#include "convert/import_tokenizer.h"
#include "convert/marian/import.h"
#include "convert/write_import.h"
#include "model/layers/positions.h"
#include "model/model.h"

namespace nmt::convert {
namespace {

class Importer {
 public:
  Importer(const std::string& folder, const JsonFile& settings, const Direction& direction)
      : folder_(folder),
        layout_(read_layout(settings)),
        config_(read_model_config(settings, layout_)),
        tokens_(import_lexicon(folder, settings, layout_, direction)),
        weights_(folder),
        taker_(weights_, folder, "config.json") {
    config_.max_length = tokens_.max_length;
    config_.conventions.has_bos = tokens_.order[tokenizer::Vocabulary::bos] != no_row;
    config_.conventions.decoder_start = tokens_.decoder_start;
    fit_to_lexicon(config_, tokens_.lexicon);
    check_limits(config_, settings.path());
    find_tables(settings);
  }

  std::string write(const std::string& output) {
    const model::ParameterLayout parameters = model::make_model(config_)->layout();
    std::vector<ParamSource> sources;
    for (const model::NamedParam& param : parameters.tensors()) sources.push_back(source_of(param));
    for (const auto& [name, tensor] : weights_.tensors()) {
      if (layout_ == Layout::marian && name.ends_with("embed_positions.weight")) check_positions(tensor);
    }
    taker_.refuse_others([&](const std::string& name) { return is_needless(name, layout_); });
    return describe_direction(tokens_.lexicon) + ": " +
           write_import(weights_, {tokens_.traits, config_}, tokens_.lexicon, sources, output);
  }

 private:
  // Files hold the embedding under one or several of its names. An output layer with other values than that is untied,
  // but for Marian's, in which a converter of 2022 left values that were never used.
  void find_tables(const JsonFile& settings) {
    for (const std::string& name : embedding_names(layout_)) {
      const ForeignTensor* const tensor = weights_.find(name);
      if (tensor == nullptr) continue;
      taker_.skip(name);
      if (embedding_ == nullptr) embedding_ = tensor;
      if (!weights_.are_equal(*embedding_, *tensor))
        fail("{} has different values in {} and {}; only a model with one embedding for both sides can be imported",
             folder_, embedding_->name, name);
    }
    taker_.skip(output_name(layout_));
    const ForeignTensor* const output = weights_.find(output_name(layout_));
    if (embedding_ == nullptr) embedding_ = output;
    const bool is_junk = layout_ == Layout::marian && settings.flag("tie_word_embeddings", true);
    config_.conventions.tied_output = output == nullptr || is_junk || weights_.are_equal(*embedding_, *output);
    config_.conventions.output_bias = layout_ == Layout::marian && weights_.find("final_logits_bias") != nullptr;
    if (layout_ == Layout::own_marian && !config_.conventions.tied_output)
      fail(
          "{} was trained further after its export, so its embeddings differ; train an export of the format hf instead",
          folder_);
  }

  ParamSource source_of(const model::NamedParam& param) {
    const bool is_embedding = param.stage == model::ParameterLayout::input_stage && embedding_ != nullptr;
    std::vector<int64_t> shape = param.shape();
    if (is_by_token(param)) shape[0] -= config_.first_output();
    if (is_by_token(param) && shape.size() == 1) shape.insert(shape.begin(), 1);
    return {taker_.take(is_embedding ? embedding_->name : foreign_name(param, config_, layout_), shape),
            is_by_token(param) ? &tokens_.order : nullptr};
  }

  // We compute the positions, so stored ones must be the usual, up to the rounding of bf16.
  void check_positions(const ForeignTensor& tensor) {
    bool usual = tensor.shape.size() == 2 && tensor.shape[1] == config_.width;
    const std::vector<float> expected = model::sinusoid_table(
        0, usual ? std::min<int64_t>(tensor.shape[0], config_.max_length) : 0, config_.width, model::Positions::marian);
    auto next = expected.begin();
    weights_.read(tensor, 0, expected.size(), [&](std::span<const float> part) {
      for (const float value : part) usual &= std::abs(value - *next++) < 0.005F;
    });
    if (!usual)
      fail("{} has other values than Marian's sinusoids in {}; such a model cannot be imported", folder_, tensor.name);
  }

  std::string folder_;
  Layout layout_;
  model::ModelConfig config_;
  ImportedLexicon tokens_;
  ForeignWeights weights_;
  TensorTaker taker_;
  const ForeignTensor* embedding_ = nullptr;
};

bool is_marian_file(std::string_view name) {
  return name.ends_with(".npz") || (name.ends_with(".bin") && !name.starts_with("lex."));
}

// The one model of Marian or fairseq in a folder.
std::string model_in(const std::string& folder) {
  std::vector<std::string> names = folder_entries(folder);
  const auto is_model = [](const std::string& name) { return is_marian_file(name) || name.ends_with(".pt"); };
  const auto is_packed = [&](const std::string& name) {
    return name.ends_with(".gz") && is_model(name.substr(0, name.size() - 3));
  };
  const bool has_plain = std::ranges::any_of(names, is_model);
  std::erase_if(names, [&](const std::string& name) { return has_plain ? !is_model(name) : !is_packed(name); });
  if (names.empty() || names.front().starts_with("pytorch_model"))
    fail("{} has no config.json; give a folder with the files of a Hugging Face model, or a .npz, .bin or .pt file",
         folder);
  if (names.size() > 1) fail("{} has several models, such as {} and {}; name one", folder, names[0], names[1]);
  return join_path(folder, names.front());
}

}  // namespace

std::string import_model(const std::string& path, const std::string& output, const Direction& direction,
                         const std::vector<std::string>& vocabularies) {
  if (!path_exists(path)) fail("{} does not exist; give a Hugging Face folder, or a .npz, .bin or .pt file", path);
  if (is_folder(path)) {
    const JsonFile settings(path, "config.json");
    const bool is_ours_for_marian = settings.has(export_version_key) && !settings.has("model_type");
    if (!settings.exists() || is_ours_for_marian) return import_model(model_in(path), output, direction, vocabularies);
    if (!vocabularies.empty())
      fail_usage("{} is a Hugging Face folder, which has its own vocabulary; give no other", path);
    return Importer(path, settings, direction).write(output);
  }
  if (path.ends_with(".pt")) return import_fairseq(path, vocabularies, direction, output);
  if (path.ends_with(".gz")) fail("{} is compressed; unpack it and its vocabulary with gunzip", path);
  if (!is_marian_file(path) || path.ends_with("pytorch_model.bin"))
    fail("{} is no model of Marian (.npz, .bin) or fairseq (.pt); for a Hugging Face model, give its folder", path);
  return import_marian(path, vocabularies, direction, output);
}

}  // namespace nmt::convert
