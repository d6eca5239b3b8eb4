#include "train/settings/trained_model.h"

#include <fnmatch.h>

#include <algorithm>

namespace nmt::train {
namespace {

// `encoder`, `embeddings`, or a shell pattern that matches a part of a parameter's name.
bool matches(const std::string& pattern, const std::string& name) {
  if (pattern == "encoder") return name.starts_with("model.encoder.");
  if (pattern == "embeddings")
    return name.starts_with("model.shared.") || name.starts_with("model.source.") || name.starts_with("model.output.");
  return fnmatch(("*" + pattern + "*").c_str(), name.c_str(), 0) == 0;
}

}  // namespace

model::ModelConfig model_of(const Settings& settings, model::ModelConfig base) {
  if (settings.arch == Preset::lstm) base.architecture = model::Architecture::lstm;
  base.encoder_layers = settings.layers;
  base.decoder_layers = settings.decoder_layers;
  base.width = settings.width;
  base.ffn = settings.ffn;
  base.heads = settings.heads;
  base.norm = settings.norm;
  base.max_length = settings.max_length;
  return base;
}

std::unique_ptr<model::Model> make_trained_model(model::ModelConfig config, const Settings& settings) {
  config.adapter_rank = settings.adapter_rank;
  return model::make_model(config, [patterns = settings.freeze](const std::string& name) {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) { return matches(pattern, name); });
  });
}

void check_frozen(const model::ModelConfig& config, const Settings& settings) {
  const model::ParameterLayout layout = make_trained_model(config, settings)->layout();
  for (const std::string& pattern : settings.freeze) {
    if (std::ranges::none_of(layout.tensors(), [&](const auto& tensor) { return matches(pattern, tensor.name); }))
      fail_usage("--freeze {} matches no parameter; nmt-ckpt inspect lists their names", pattern);
  }
  if (layout.trained_size() == 0) fail_usage("--freeze leaves nothing to train; freeze less");
}

}  // namespace nmt::train
