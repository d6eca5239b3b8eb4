#include "convert/fairseq.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/strings.h"
#include "checkpoint/upgrade.h"
#include "convert/import.h"
#include "convert/layouts.h"
#include "convert/toolkit_settings.h"
#include "convert/torch_file.h"
#include "convert/write_import.h"
#include "model/model.h"
#include "tokenizer/dictionary.h"
#include "tokenizer/tokenizer.h"

namespace nmt::convert {
namespace {

using Kind = Pickle::Kind;
using tokenizer::Vocabulary;

// What a Namespace holds, or a node of OmegaConf. Any other value stays as it is.
const Pickle::Value& unwrapped(const Pickle& pickle, const Pickle::Value& given) {
  const Pickle::Value* value = &given;
  for (int depth = 0; depth < 2 && value->kind == Kind::call && value->items.size() > 2; ++depth) {
    value = &pickle.values()[value->items[2]];
    for (const char* key : {"_content", "_val"}) {
      if (const Pickle::Value* inner = pickle.find(*value, key)) value = inner;
    }
  }
  return *value;
}

// Newer releases nest some, as encoder.embed_dim for encoder_embed_dim. A setting that is None is left out.
void add_settings(const Pickle& pickle, const Pickle::Value* group, const std::string& prefix, Fields& settings) {
  constexpr size_t most_items = 4096, most_bytes = 256;
  if (group == nullptr) return;
  const Pickle::Value& dictionary = unwrapped(pickle, *group);
  if (dictionary.kind != Kind::dictionary || dictionary.items.size() > most_items) return;
  for (size_t i = 0; i < dictionary.items.size(); i += 2) {
    const std::string name = prefix + pickle.values()[dictionary.items[i]].text.substr(0, most_bytes);
    const Pickle::Value& value = unwrapped(pickle, pickle.values()[dictionary.items[i + 1]]);
    if (value.kind == Kind::integer) settings.emplace(name, std::to_string(value.integer));
    if (value.kind == Kind::text) settings.emplace(name, value.text.substr(0, most_bytes));
    if (name == "encoder" || name == "decoder") add_settings(pickle, &value, name + "_", settings);
  }
}

std::vector<ForeignTensor> list_checkpoint(const File& file, Fields& settings) {
  const TorchFile opened(file, Pickle::Names::any);
  const Pickle& pickle = opened.pickle();
  const Pickle::Value& root = pickle.root(Kind::dictionary);
  if (const Pickle::Value* config = pickle.find(root, "cfg")) {
    add_settings(pickle, pickle.find(unwrapped(pickle, *config), "model"), "", settings);
    add_settings(pickle, pickle.find(unwrapped(pickle, *config), "task"), "task_", settings);
  }
  add_settings(pickle, pickle.find(root, "args"), "", settings);
  const Pickle::Value* weights = pickle.find(root, "model");
  if (weights == nullptr || weights->kind != Kind::dictionary || settings.empty())
    fail("it is not a checkpoint of fairseq");
  return opened.tensors_in(*weights);
}

// Its settings are mostly those of training, so an unknown one is no reason to refuse. A layer that we lack has
// tensors.
model::ModelConfig read_config(const ToolkitSettings& settings) {
  const std::string kind = settings.values().contains("arch") ? "arch" : "_name";
  if (!settings.text(kind).starts_with("transformer")) settings.refuse(kind, "a transformer");
  for (const char* name : {"task", "task__name"}) settings.require(name, {"translation"});
  for (const char* name :
       {"encoder_learned_pos", "decoder_learned_pos", "no_token_positional_embeddings", "layernorm_embedding",
        "adaptive_input", "no_cross_attention", "cross_self_attention", "no_decoder_final_norm"})
    settings.require(name, {"0"});
  for (const char* name : {"adaptive_softmax_cutoff", "encoder_xformers_att_config", "decoder_xformers_att_config"})
    settings.require(name, {""});
  for (const std::string part : {"embed_dim", "ffn_embed_dim", "attention_heads", "normalize_before"})
    settings.require("decoder_" + part, {settings.text("encoder_" + part, "0")});
  settings.require("activation_fn", {"relu", "gelu", "gelu_accurate", "gelu_fast"});
  const std::string activation = settings.text("activation_fn", "relu");
  using device::Activation;
  return {.encoder_layers = settings.count("encoder_layers"),
          .decoder_layers = settings.count("decoder_layers"),
          .width = settings.count("encoder_embed_dim"),
          .ffn = settings.count("encoder_ffn_embed_dim"),
          .heads = settings.count("encoder_attention_heads"),
          .norm = settings.text("encoder_normalize_before") == "1" ? model::NormPlace::pre : model::NormPlace::post,
          .max_length = usual_max_length,
          .conventions = {.activation = activation == "relu"   ? Activation::relu
                                        : activation == "gelu" ? Activation::gelu
                                                               : Activation::gelu_tanh,
                          .scaled_embedding = settings.text("no_scale_embedding") != "1"}};
}

std::string language_of(const ToolkitSettings& settings, const std::string& side) {
  const std::string name = settings.text("task_" + side + "_lang", settings.text(side + "_lang"));
  return contains(name, '/') ? "" : name;
}

// A checkpoint names no languages if fairseq took them from its data. Then only a joined dictionary is clear.
std::vector<std::string> find_dictionaries(const std::string& path, const ToolkitSettings& settings) {
  std::vector<std::string> paths;
  for (const char* side : {"source", "target"})
    paths.push_back(join_path(parent_folder(path), fmt::format("dict.{}.txt", language_of(settings, side))));
  if (std::ranges::all_of(paths, path_exists)) return paths;
  const bool is_joined = settings.text("share_all_embeddings", "0") == "1";
  if (!is_joined && path_exists(paths[0]) != path_exists(paths[1]))
    fail(needs_vocabularies, "{} has a dictionary for each side, and {} is missing", path,
         paths[path_exists(paths[0]) ? 1 : 0]);
  paths =
      files_beside(path, [](const std::string& name) { return name.starts_with("dict.") && name.ends_with(".txt"); });
  if (paths.empty()) fail(needs_vocabularies, "{} has no dict.*.txt beside it", path);
  const auto content = [](const std::string& file) { return read_model_file(file, tokenizer::max_tokenizer_bytes); };
  for (const std::string& other : paths) {
    if (content(other) != content(paths.front()))
      fail(needs_vocabularies, "{} has {} beside it, and their sides are not clear", path, join_list(paths, ", "));
  }
  return {paths.front()};
}

std::vector<std::string> find_vocabularies(const std::string& path, const ToolkitSettings& settings) {
  std::vector<std::string> paths = find_dictionaries(path, settings);
  const std::vector<std::string> tokenizers = files_beside(path, [](const std::string& name) {
    return name.ends_with("codes") || name == "code" || name.ends_with(".model") || name.ends_with(".spm");
  });
  paths.insert(paths.end(), tokenizers.begin(), tokenizers.end());
  return paths;
}

SideTokens side_of(const Vocabulary& dictionary) {
  SideTokens side{.size = dictionary.size()};
  for (int32_t id = 0; id < dictionary.size(); ++id) side.tokens[id] = dictionary.token(id);
  for (int32_t id = 0; id < Vocabulary::control_count; ++id) side.controls[id] = {side.tokens[id], id};
  return side;
}

struct Dictionaries {
  std::vector<SideTokens> sides;  // one for both, or two
  std::string tokenizer, tokenizer_path;
};

Dictionaries read_dictionaries(const std::string& model, const std::vector<std::string>& paths) {
  Dictionaries read;
  for (const std::string& path : paths) {
    std::string bytes = read_model_file(path, tokenizer::max_tokenizer_bytes);
    if (!tokenizer::is_sentencepiece_file(bytes) && tokenizer::is_dictionary(bytes)) {
      read.sides.push_back(side_of(tokenizer::parse_dictionary(bytes, path)));
      continue;
    }
    if (!read.tokenizer.empty())
      fail(needs_vocabularies, "{} takes one tokenizer, not both {} and {}", model, read.tokenizer_path, path);
    read.tokenizer = std::move(bytes), read.tokenizer_path = path;
  }
  if (read.sides.empty() || read.sides.size() > 2)
    fail(needs_vocabularies, "{} needs one dictionary, or one for each side", model);
  return read;
}

// Until 2019 the norms of a layer had numbers, and its three projections for attention were one.
ForeignTensor take_layer_tensor(const model::NamedParam& param, const ForeignWeights& weights, TensorTaker& taker) {
  const std::string name = param.name.substr(std::string_view("model.").size());
  if (weights.find(name) != nullptr) return taker.take(name, param.shape());
  const auto former = [&](std::string_view part, std::string_view by) {
    std::string changed = name;
    return contains(name, part) ? changed.replace(name.find(part), part.size(), by) : "";
  };
  for (const std::string& old :
       {former("self_attn_layer_norm", "layer_norms.0"), former("encoder_attn_layer_norm", "layer_norms.1"),
        former("final_layer_norm", name.starts_with("encoder") ? "layer_norms.1" : "layer_norms.2")}) {
    if (!old.empty() && weights.find(old) != nullptr) return taker.take(old, param.shape());
  }
  for (uint64_t part = 0; part < 3; ++part) {
    const std::string joined = former(fmt::format(".{}_proj.", "qkv"[part]), ".in_proj_");
    if (joined.empty() || weights.find(joined) == nullptr || !weights.find(joined)->strides.empty()) continue;
    std::vector<int64_t> shape = param.shape();
    shape[0] *= 3;
    ForeignTensor third = taker.take(joined, shape);
    third.shape = param.shape();
    third.offset += part * third.bytes();
    return third;
  }
  return taker.take(name, param.shape());
}

}  // namespace

std::string import_fairseq(const std::string& path, std::vector<std::string> vocabularies, const Direction& direction,
                           const std::string& output) {
  if (direction.prefix) fail_prefix_of_own_model(path);
  Fields stored;
  ForeignWeights weights(
      path, [&](const File& file) { return list_checkpoint(file, stored); },
      "give a whole checkpoint of fairseq-train");
  const ToolkitSettings settings(path, std::move(stored));
  model::ModelConfig config = read_config(settings);
  if (vocabularies.empty()) vocabularies = find_vocabularies(path, settings);
  const Dictionaries dictionaries = read_dictionaries(path, vocabularies);
  const SideTokens &source_side = dictionaries.sides.front(), &target_side = dictionaries.sides.back();
  const JoinedTokens tokens = join_sides(source_side, target_side);
  const tokenizer::Lexicon lexicon(tokens.vocabulary, dictionaries.tokenizer, dictionaries.tokenizer_path);

  TensorTaker taker(weights, path, "configuration or dictionary");
  const ForeignTensor& source = taker.take("encoder.embed_tokens.weight", {source_side.size, config.width});
  const ForeignTensor& target = taker.take("decoder.embed_tokens.weight", {target_side.size, config.width});
  const ForeignTensor* projection = &target;
  for (const char* name : {"decoder.embed_out", "decoder.output_projection.weight"}) {
    if (weights.find(name) != nullptr) projection = &taker.take(name, target.shape);
  }
  config.conventions.tied_source = tokens.source == tokens.target && weights.are_equal(source, target);
  config.conventions.tied_output = weights.are_equal(target, *projection);
  config.conventions.output_bias = tokens.vocabulary.size() > target_side.size;
  fit_to_lexicon(config, lexicon);
  check_limits(config, path);

  const std::map<std::string_view, ParamSource> tables{{embedding_param, {target, &tokens.target}},
                                                       {source_embedding_param, {source, &tokens.source}},
                                                       {output_param, {*projection, &tokens.target}},
                                                       {output_bias_param, {std::nullopt, &tokens.said, never_said}}};
  const model::ParameterLayout layout = model::make_model(config)->layout();
  std::vector<ParamSource> sources;
  for (const model::NamedParam& param : layout.tensors())
    sources.push_back(is_by_token(param) ? tables.at(param.name)
                                         : ParamSource{take_layer_tensor(param, weights, taker)});
  taker.refuse_others([](const std::string& name) {
    return name.ends_with("coder.version") || name.ends_with(".embed_positions._float_tensor") ||
           name.ends_with(".embed_positions.weights");
  });

  checkpoint::Traits traits = checkpoint::traits_shown_by(lexicon);
  traits.source_language = checkpoint::language_if_one(language_of(settings, "source"));
  traits.target_language = checkpoint::language_if_one(language_of(settings, "target"));
  state_languages(traits, lexicon, direction);
  const std::string description = write_import(weights, {traits, config}, lexicon, sources, output);
  if (!lexicon.has_tokenizer()) {
    warn("no codes were found, so the model takes subwords between spaces, as in its training");
  } else if (lexicon.marking() == tokenizer::Marking::continuations) {
    warn("the model takes and writes tokenised text, as in its training; that is usually Moses' tokenizer's");
  }
  return "a fairseq model: " + description;
}

}  // namespace nmt::convert
