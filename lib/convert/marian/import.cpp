#include "convert/marian/import.h"

#include <filesystem>

#include "base/version.h"
#include "convert/import_tokenizer.h"
#include "convert/marian/files.h"
#include "convert/marian/layout.h"
#include "convert/marian/vocabularies.h"
#include "convert/marian/yaml.h"
#include "convert/write_import.h"
#include "model/model.h"

namespace nmt::convert {
namespace {

// Firefox names its models as model.ende.intgemm.alphas.bin.
checkpoint::Traits traits_in_name(const std::string& path) {
  const std::string name = std::filesystem::path(path).filename();
  if (!name.starts_with("model.") || name.find(".intgemm") != 10) return {};
  return {checkpoint::language_if_one(name.substr(6, 2)), checkpoint::language_if_one(name.substr(8, 2))};
}

}  // namespace

std::string import_marian(const std::string& path, const std::vector<std::string>& vocabularies,
                          const Direction& direction, const std::string& output) {
  std::string yaml;
  ForeignWeights weights(
      path, [&](const File& file) { return list_marian_tensors(file, yaml); },
      "give the whole .npz file that Marian trained");
  const auto entries = read_flat_yaml(yaml, fmt::format("{}:{}", path, marian_settings_item));
  const ToolkitSettings settings(path, {entries.begin(), entries.end()});
  const model::ModelConfig stated = read_marian_config(settings);
  const std::array<int32_t, 2> sizes = marian_vocabulary_sizes(settings);

  const JsonFile of_export(parent_folder(path), "config.json");
  const bool is_export = of_export.has(export_version_key);
  if (is_export) check_format_version(of_export.path(), "export", of_export.count(export_version_key), export_version);
  const bool keeps_prefix = is_export && of_export.has("prefix") && !direction.is_given();
  const MarianLexicon tokens =
      read_marian_lexicon(path, vocabularies, sizes, keeps_prefix ? Direction{of_export.text("prefix")} : direction);
  checkpoint::Traits traits = is_export ? traits_of_export(of_export, tokens.lexicon) : traits_in_name(path);
  state_languages(traits, tokens.lexicon, direction);

  model::ModelConfig config = stated;
  config.max_length = usual_max_length;
  // One table may serve two vocabularies, whose tokens then share rows by chance.
  config.conventions.tied_source = stated.conventions.tied_source && tokens.source == tokens.target;
  fit_to_lexicon(config, tokens.lexicon);
  check_limits(config, path);

  TensorTaker taker(weights, path, "configuration");
  const model::ParameterLayout layout = model::make_model(config)->layout();
  std::vector<ParamSource> sources;
  for (const model::NamedParam& param : layout.tensors()) {
    const bool is_source = param.name == source_embedding_param, is_bias = param.name == output_bias_param;
    const std::string name = is_source && stated.conventions.tied_source ? "Wemb" : marian_name(param, stated);
    const std::vector<int64_t> shape = marian_shape(param, sizes[is_source ? 0 : 1]);
    ParamSource& source = sources.emplace_back();
    if (is_by_token(param)) source.rows = is_source ? &tokens.source : &tokens.target;
    if (is_bias) source = {.rows = &tokens.said, .absent = never_said};
    if (const std::string former = "decoder_ff_logit_out_W";
        param.name == output_param && weights.find(former) != nullptr) {
      source.tensor = transposed(taker.take(former, {shape[1], shape[0]}));
    } else if (!is_bias || !settings.flag("output-omit-bias")) {
      source.tensor = param.role == model::Role::matrix ? transposed(taker.take(name, shape)) : taker.take(name, shape);
    }
  }
  taker.refuse_others([](const std::string& /*name*/) { return false; });
  return fmt::format("{}: {}", tokens.lexicon.is_imported() ? describe_direction(tokens.lexicon) : "a Marian model",
                     write_import(weights, {traits, config}, tokens.lexicon, sources, output));
}

}  // namespace nmt::convert
