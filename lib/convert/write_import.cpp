#include "convert/write_import.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/units.h"
#include "checkpoint/inspect.h"
#include "model/model.h"
#include "text/unicode.h"

namespace nmt::convert {

std::string write_import(ForeignWeights& weights, const checkpoint::CheckpointHeader& header,
                         const tokenizer::Lexicon& lexicon, std::span<const ParamSource> sources,
                         const std::string& output) {
  const model::ParameterLayout parameters = model::make_model(header.config)->layout();
  checkpoint::CheckpointWriter writer(output, header, parameters, lexicon);
  ProgressMeter progress(4 * parameters.parameter_count());
  uint64_t bytes = 0;
  const checkpoint::FloatSink append = [&](std::span<const float> values) {
    writer.append(values);
    progress.update(bytes += values.size_bytes());
  };
  for (size_t i = 0; i < sources.size(); ++i) {
    const auto& [tensor, rows, absent] = sources[i];
    const int64_t cols = parameters.tensors()[i].size() / (rows != nullptr ? std::ssize(*rows) : 1);
    for (const Run& run : rows != nullptr ? runs_of(*rows) : std::vector<Run>{{0, 1}}) {
      if (run.first != no_row && tensor) {
        weights.read(*tensor, run.first * cols, run.count * cols, append);
      } else {
        append(std::vector<float>(run.count * cols, run.first == no_row ? absent : 0));
      }
    }
  }
  writer.commit();
  return fmt::format("{}, {}", model::describe(header.config), format_count(parameters.parameter_count(), "parameter"));
}

const ForeignTensor& TensorTaker::take(const std::string& name, const std::vector<int64_t>& shape) {
  const ForeignTensor* const tensor = weights_.find(name);
  if (tensor == nullptr)
    fail("{} lacks the tensor {}; give a whole translation model, with encoder and decoder", path_, name);
  if (tensor->shape != shape) {
    fail("{} has {} of {}, but its {} calls for {}; download the model again", path_, name,
         checkpoint::shape_text(tensor->shape), settings_, checkpoint::shape_text(shape));
  }
  used_.insert(name);
  return *tensor;
}

void TensorTaker::refuse_others(const std::function<bool(const std::string&)>& is_needless) const {
  for (const auto& [name, tensor] : weights_.tensors()) {
    if (!used_.contains(name) && !is_needless(name))
      fail("{} has the tensor {}, which its {} does not call for; such a model cannot be imported", path_,
           text::quote(name), settings_);
  }
}

void check_limits(const model::ModelConfig& config, const std::string& path) {
  if (!model::config_problem(config).empty())
    fail("{} describes a model outside our limits, {}; nmt-checkpoint(5) lists them", path, model::describe(config));
}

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
  if (!lexicon.is_imported()) return "a model";
  const tokenizer::ImportedFile& file = *lexicon.imported();
  std::string text = fmt::format(
      "{} {} model", file.family == tokenizer::Family::m2m100 || file.family == tokenizer::Family::nllb ? "an" : "a",
      name_of(file.family));
  if (!file.prefix.empty()) text += fmt::format(" that puts \"{}\" before each source", file.prefix);
  return file.target_tag.empty() ? text : fmt::format("{} and \"{}\" before each target", text, file.target_tag);
}

}  // namespace nmt::convert
