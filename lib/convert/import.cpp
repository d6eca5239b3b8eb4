#include "convert/import.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/diagnostics.h"
#include "base/units.h"
#include "checkpoint/inspect.h"
#include "convert/foreign_weights.h"
#include "convert/import_tokenizer.h"
#include "model/layers/positions.h"
#include "model/model.h"
#include "text/unicode.h"
#include "tokenizer/tokenizer.h"

namespace nmt::convert {
namespace {

using checkpoint::shape_text;

class Importer {
 public:
  Importer(const std::string& folder, const JsonFile& settings, const Direction& direction)
      : folder_(folder),
        layout_(read_layout(settings)),
        config_(read_model_config(settings, layout_)),
        tokens_(import_lexicon(folder, settings, layout_, direction)),
        weights_(folder) {
    config_.max_length = tokens_.max_length;
    config_.conventions.has_bos = tokens_.order[tokenizer::Vocabulary::bos] != no_row;
    config_.conventions.decoder_start = tokens_.decoder_start;
    fit_to_lexicon(config_, tokens_.lexicon);
    if (!model::config_problem(config_).empty()) {
      fail("{} describes a model outside our limits, {}; nmt-checkpoint(5) lists them", settings.path(),
           model::describe(config_));
    }
    find_tables();
  }

  std::string write(const std::string& output) {
    const model::ParameterLayout parameters = model::make_model(config_)->layout();
    std::vector<const ForeignTensor*> sources;
    for (const model::NamedParam& param : parameters.tensors()) sources.push_back(&source_of(param));
    for (const auto& [name, tensor] : weights_.tensors()) {
      if (layout_ == Layout::marian && name.ends_with("embed_positions.weight")) check_positions(tensor);
      if (!used_.contains(name) && !is_needless(name, layout_))
        fail("{} has the tensor {}, which its config.json does not call for; such a model cannot be imported", folder_,
             text::quote(name));
    }
    checkpoint::CheckpointWriter writer(output, {tokens_.traits, config_}, parameters, tokens_.lexicon);
    ProgressMeter progress(4 * parameters.parameter_count());
    uint64_t bytes = 0;
    const checkpoint::FloatSink append = [&](std::span<const float> values) {
      writer.append(values);
      progress.update(bytes += values.size_bytes());
    };
    for (size_t i = 0; i < sources.size(); ++i) {
      const model::NamedParam& param = parameters.tensors()[i];
      is_by_token(param) ? copy_by_token(*sources[i], param.size() / config_.vocabulary, append)
                         : weights_.read(*sources[i], 0, param.size(), append);
    }
    writer.commit();
    return fmt::format("{}: {}, {}", describe_direction(tokens_.lexicon), model::describe(config_),
                       format_count(parameters.parameter_count(), "parameter"));
  }

 private:
  // Files hold the embedding under one or several of its names. As in transformers, an output layer with other values
  // than that is untied, whatever config.json says.
  void find_tables() {
    for (const std::string& name : embedding_names(layout_)) {
      const ForeignTensor* const tensor = weights_.find(name);
      if (tensor == nullptr) continue;
      used_.insert(name);
      if (embedding_ == nullptr) embedding_ = tensor;
      if (!weights_.are_equal(*embedding_, *tensor))
        fail("{} has different values in {} and {}; only a model with one embedding for both sides can be imported",
             folder_, embedding_->name, name);
    }
    const ForeignTensor* const output = weights_.find(*used_.insert(output_name(layout_)).first);
    if (embedding_ == nullptr) embedding_ = output;
    config_.conventions.tied_output = output == nullptr || weights_.are_equal(*embedding_, *output);
    config_.conventions.output_bias = layout_ == Layout::marian && weights_.find("final_logits_bias") != nullptr;
    if (layout_ == Layout::own_marian && !config_.conventions.tied_output)
      fail(
          "{} was trained further after its export, so its embeddings differ; train an export of the format hf instead",
          folder_);
  }

  const ForeignTensor& source_of(const model::NamedParam& param) {
    const std::string name = foreign_name(param, config_, layout_);
    const ForeignTensor* const tensor =
        param.stage == model::ParameterLayout::input_stage ? embedding_ : weights_.find(name);
    if (tensor == nullptr)
      fail("{} lacks the tensor {}; give a whole translation model, with encoder and decoder", folder_, name);
    std::vector<int64_t> shape = param.shape();
    if (is_by_token(param)) shape[0] -= config_.first_output();
    if (is_by_token(param) && shape.size() == 1) shape.insert(shape.begin(), 1);
    if (tensor->shape != shape) {
      fail("{} has {} of {}, but its config.json calls for {}; download the model again", folder_, tensor->name,
           shape_text(tensor->shape), shape_text(shape));
    }
    used_.insert(name);
    return *tensor;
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

  void copy_by_token(const ForeignTensor& tensor, int64_t cols, const checkpoint::FloatSink& append) {
    for (const Run& run : runs_of(tokens_.order))
      run.first == no_row ? append(std::vector<float>(cols))
                          : weights_.read(tensor, run.first * cols, run.count * cols, append);
  }

  std::string folder_;
  Layout layout_;
  model::ModelConfig config_;
  ImportedLexicon tokens_;
  ForeignWeights weights_;
  const ForeignTensor* embedding_ = nullptr;
  std::set<std::string> used_;
};

}  // namespace

void fit_to_lexicon(model::ModelConfig& config, const tokenizer::Lexicon& lexicon) {
  const std::span<const int32_t> prefix = lexicon.prefix(tokenizer::Side::source),
                                 tag = lexicon.prefix(tokenizer::Side::target);
  if (2 * std::ssize(prefix) > config.max_length)
    fail_usage("the prefix has {} subwords, over half of the {} that the model takes; give a shorter one",
               prefix.size(), config.max_length);
  if (std::ranges::count(prefix, tokenizer::Vocabulary::unk) > 0)
    note_later("warning: the model's vocabulary lacks a character of the prefix");
  config.vocabulary = lexicon.vocabulary().size();
  config.conventions.target_tag = tag.empty() ? 0 : tag.front();
}

std::string describe_direction(const tokenizer::Lexicon& lexicon) {
  if (!lexicon.is_imported()) return "a model of nmt-train";
  const tokenizer::ImportedFile& file = *lexicon.tokenizer()->imported();
  std::string text = fmt::format(
      "{} {} model", file.family == tokenizer::Family::m2m100 || file.family == tokenizer::Family::nllb ? "an" : "a",
      name_of(file.family));
  if (!file.prefix.empty()) text += fmt::format(" that puts \"{}\" before each source", file.prefix);
  return file.target_tag.empty() ? text : fmt::format("{} and \"{}\" before each target", text, file.target_tag);
}

std::string import_model(const std::string& folder, const std::string& output, const Direction& direction) {
  if (!path_exists(folder)) fail("{} does not exist; give a folder with the files of a Hugging Face model", folder);
  if (!is_folder(folder))
    fail("{} is a file; give the folder that has config.json, the weights and the tokenizer", folder);
  const JsonFile settings(folder, "config.json");
  if (!settings.exists()) fail("{} has no config.json; give a folder with the files of a Hugging Face model", folder);
  return Importer(folder, settings, direction).write(output);
}

}  // namespace nmt::convert
