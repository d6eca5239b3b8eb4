#include "convert/layouts.h"

#include <algorithm>

#include "base/version.h"

namespace nmt::convert {
namespace {

using device::Activation;

// For export, each function has the first name that is listed for it.
constexpr std::array<std::pair<std::string_view, Activation>, 8> activations{
    {{"relu", Activation::relu},
     {"swish", Activation::swish},
     {"silu", Activation::swish},
     {"gelu", Activation::gelu},
     {"gelu_python", Activation::gelu},
     {"gelu_new", Activation::gelu_tanh},
     {"gelu_fast", Activation::gelu_tanh},
     {"gelu_pytorch_tanh", Activation::gelu_tanh}}};

Activation activation_named(std::string_view name, const JsonFile& config, const std::string& key) {
  const auto* const found = std::ranges::find(activations, name, &std::pair<std::string_view, Activation>::first);
  if (found == activations.end()) config.refuse(key, "one of relu, swish, silu, gelu and gelu_new");
  return found->second;
}

std::string activation_name(Activation function) {
  return std::string(std::ranges::find(activations, function, &std::pair<std::string_view, Activation>::second)->first);
}

// The defaults are those of transformers.
model::ModelConfig read_t5(const JsonFile& config) {
  const std::string projection = config.text("feed_forward_proj", "relu");
  const bool gated = projection.starts_with("gated-");
  const std::string function = projection == "gated-gelu" ? "gelu_new" : projection.substr(gated ? 6 : 0);
  activation_named(function, config, "feed_forward_proj");
  config.require("is_gated_act", gated);
  if (config.count("d_kv", 64) == 0) config.refuse("d_kv", "at least 1");
  return {.encoder_layers = config.count("num_layers"),
          .decoder_layers = config.count("num_decoder_layers", config.count("num_layers")),
          .width = config.count("d_model"),
          .ffn = config.count("d_ff"),
          .heads = config.count("num_heads"),
          .conventions = {
              .norm_kind = model::NormKind::rms,
              .norm_epsilon = static_cast<float>(std::clamp(config.number("layer_norm_epsilon", 1e-6), 0.0, 1.0)),
              .activation = activation_named(config.text("dense_act_fn", function), config, "dense_act_fn"),
              .gated = gated,
              .biases = false,
              .positions = model::Positions::relative,
              .first_position = 0,
              .relative_buckets = config.count("relative_attention_num_buckets", 32),
              .relative_reach = config.count("relative_attention_max_distance", 128),
              .head_width = config.count("d_kv", 64),
              .scaled_attention = false,
              .scaled_embedding = false,
              .scaled_output = config.flag("scale_decoder_outputs", config.flag("tie_word_embeddings", true)),
              .final_dropout = true}};
}

void write_t5(Record& record, const model::ModelConfig& config) {
  const model::Conventions& own = config.conventions;
  const std::string function = activation_name(own.activation);
  record.update({{"num_layers", config.encoder_layers},
                 {"num_decoder_layers", config.decoder_layers},
                 {"d_ff", config.ffn},
                 {"num_heads", config.heads},
                 {"d_kv", config.attention_width() / config.heads},
                 {"feed_forward_proj", own.gated ? "gated-" + (function == "gelu_new" ? "gelu" : function) : function},
                 {"dense_act_fn", function},
                 {"layer_norm_epsilon", std::stod(fmt::format("{}", own.norm_epsilon))},
                 {"relative_attention_num_buckets", own.relative_buckets},
                 {"relative_attention_max_distance", own.relative_reach},
                 {"tie_word_embeddings", own.scaled_output},
                 {"dropout_rate", 0.1}});
}

// The other layouts all descend from fairseq's, and share their keys.
model::ModelConfig read_like_fairseq(const JsonFile& config, Layout layout) {
  const bool is_marian = layout == Layout::marian;
  model::ModelConfig read{.encoder_layers = config.count("encoder_layers"),
                          .decoder_layers = config.count("decoder_layers"),
                          .width = config.count("d_model"),
                          .ffn = config.count("encoder_ffn_dim"),
                          .heads = config.count("encoder_attention_heads"),
                          .norm = layout == Layout::m2m100 ? model::NormPlace::pre : model::NormPlace::post};
  config.require("decoder_ffn_dim", read.ffn);
  config.require("decoder_attention_heads", read.heads);
  read.conventions.activation =
      activation_named(config.text("activation_function", is_marian ? "gelu" : "relu"), config, "activation_function");
  read.conventions.scaled_embedding = config.flag("scale_embedding", !is_marian);
  if (layout == Layout::m2m100) config.require("pad_token_id", 1);  // its positions count on from that id
  if (!is_marian) return read;
  for (const char* key : {"normalize_before", "normalize_embedding", "add_final_layer_norm"})
    config.require(key, false);
  for (const char* key : {"static_position_embeddings", "share_encoder_decoder_embeddings"}) config.require(key, true);
  config.require("decoder_vocab_size", config.count("vocab_size"));
  read.conventions.positions = model::Positions::marian;
  read.conventions.first_position = 0;
  read.conventions.fixed_padding = true;  // CTranslate2 and Marian itself take that row for zeros
  return read;
}

void write_like_fairseq(Record& record, const model::ModelConfig& config, Layout layout, int32_t positions) {
  record.update({{"encoder_layers", config.encoder_layers},
                 {"decoder_layers", config.decoder_layers},
                 {"max_position_embeddings", positions},
                 {"activation_function", activation_name(config.conventions.activation)},
                 {"scale_embedding", config.conventions.scaled_embedding},
                 {"tie_word_embeddings", config.conventions.tied_output && layout != Layout::own_marian},
                 {"dropout", 0.1},
                 {"attention_dropout", 0.0},
                 {"activation_dropout", 0.0}});
  for (const std::string stack : {"encoder", "decoder"}) {
    record[stack + "_attention_heads"] = config.heads;
    record[stack + "_ffn_dim"] = config.ffn;
    record[stack + "_layerdrop"] = 0.0;
  }
  if (layout == Layout::own_marian) record["share_encoder_decoder_embeddings"] = false;
}

// Ours are model.STACK.layers.N.PART.weight, and T5's are STACK.block.N.layer.SUBLAYER.PART.weight.
std::string t5_name(std::string_view name, bool gated) {
  const std::string_view stack = name.substr(6, 7), rest = name.substr(14, name.size() - 21);
  if (rest == "layer_norm") return fmt::format("{}.final_layer_norm.weight", stack);
  if (rest == "relative_positions")
    return fmt::format("{}.block.0.layer.0.SelfAttention.relative_attention_bias.weight", stack);
  const int last = stack == "encoder" ? 1 : 2;
  const std::map<std::string_view, std::pair<int, const char*>> parts{
      {"self_attn.q_proj", {0, "SelfAttention.q"}},
      {"self_attn.k_proj", {0, "SelfAttention.k"}},
      {"self_attn.v_proj", {0, "SelfAttention.v"}},
      {"self_attn.out_proj", {0, "SelfAttention.o"}},
      {"self_attn_layer_norm", {0, "layer_norm"}},
      {"encoder_attn.q_proj", {1, "EncDecAttention.q"}},
      {"encoder_attn.k_proj", {1, "EncDecAttention.k"}},
      {"encoder_attn.v_proj", {1, "EncDecAttention.v"}},
      {"encoder_attn.out_proj", {1, "EncDecAttention.o"}},
      {"encoder_attn_layer_norm", {1, "layer_norm"}},
      {"gate", {last, "DenseReluDense.wi_0"}},
      {"fc1", {last, gated ? "DenseReluDense.wi_1" : "DenseReluDense.wi"}},
      {"fc2", {last, "DenseReluDense.wo"}},
      {"final_layer_norm", {last, "layer_norm"}}};
  const size_t dot = rest.find('.', 7);
  const auto& [sublayer, part] = parts.at(rest.substr(dot + 1));
  return fmt::format("{}.block.{}.layer.{}.{}.weight", stack, rest.substr(7, dot - 7), sublayer, part);
}

}  // namespace

Layout read_layout(const JsonFile& config) {
  const std::string type = config.text("model_type");
  const bool is_export = config.has(export_version_key);
  if (is_export) check_format_version(config.path(), "export", config.count(export_version_key), export_version);
  if (type == "m2m_100") return Layout::m2m100;
  if (type == "t5") return Layout::t5;
  if (type == "fsmt" && is_export) return Layout::fsmt;
  if (type != "marian") config.refuse("model_type", "marian (OPUS-MT), m2m_100 (M2M100, NLLB) or t5 (T5, MADLAD-400)");
  return is_export && !config.flag("share_encoder_decoder_embeddings", true) ? Layout::own_marian : Layout::marian;
}

model::ModelConfig read_model_config(const JsonFile& config, Layout layout) {
  if (config.has("quantization_config")) config.refuse("quantization_config", "absent");
  config.require("is_encoder_decoder", true);
  return layout == Layout::t5 ? read_t5(config) : read_like_fairseq(config, layout);
}

Record control_record(const ForeignIds& ids) {
  Record record{{"pad_token_id", ids.pad}, {"eos_token_id", ids.eos}, {"decoder_start_token_id", ids.start}};
  if (ids.bos) record["bos_token_id"] = *ids.bos;
  return record;
}

Record model_record(const model::ModelConfig& config, Layout layout, const ForeignIds& ids, int32_t positions) {
  constexpr std::array<std::pair<const char*, const char*>, 5> kinds{{{"m2m_100", "M2M100ForConditionalGeneration"},
                                                                      {"marian", "MarianMTModel"},
                                                                      {"t5", "T5ForConditionalGeneration"},
                                                                      {"fsmt", "FSMTForConditionalGeneration"},
                                                                      {"marian", "MarianMTModel"}}};
  const auto& [type, architecture] = kinds[static_cast<size_t>(layout)];
  Record record{{export_version_key, export_version},
                {"model_type", type},
                {"architectures", Record::array({architecture})},
                {"is_encoder_decoder", true},
                {"d_model", config.width}};
  layout == Layout::t5 ? write_t5(record, config) : write_like_fairseq(record, config, layout, positions);
  if (layout == Layout::fsmt) {
    record.update({{"src_vocab_size", ids.vocabulary},
                   {"tgt_vocab_size", ids.vocabulary},
                   {"langs", Record::array({"source", "target"})}});
  } else {
    record["vocab_size"] = ids.vocabulary;
  }
  if (layout == Layout::marian || layout == Layout::own_marian) record["forced_eos_token_id"] = ids.eos;
  record.update(control_record(ids));
  return record;
}

std::vector<std::string> embedding_names(Layout layout) {
  if (layout == Layout::own_marian) return {"model.encoder.embed_tokens.weight"};
  if (layout == Layout::fsmt) return {"model.encoder.embed_tokens.weight", "model.decoder.embed_tokens.weight"};
  const std::string root = layout == Layout::t5 ? "" : "model.";
  return {root + "shared.weight", root + "encoder.embed_tokens.weight", root + "decoder.embed_tokens.weight"};
}

std::string output_name(Layout layout) {
  return layout == Layout::fsmt ? "model.decoder.output_projection.weight" : "lm_head.weight";
}

std::string foreign_name(const model::NamedParam& param, const model::ModelConfig& config, Layout layout) {
  if (param.name == embedding_param) return embedding_names(layout).front();
  if (param.name == output_param) return output_name(layout);
  if (param.name == output_bias_param) return "final_logits_bias";
  return layout == Layout::t5 ? t5_name(param.name, config.conventions.gated) : param.name;
}

bool is_needless(std::string_view name, Layout layout) {
  if (layout == Layout::t5) return name == "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight";
  if (layout == Layout::own_marian && name == "model.decoder.embed_tokens.weight") return true;
  return name.find("coder.embed_positions.") != std::string_view::npos || name.ends_with("coder.version");
}

bool is_by_token(const model::NamedParam& param) {
  return param.name == embedding_param || param.name == source_embedding_param || param.name == output_param ||
         param.name == output_bias_param;
}

}  // namespace nmt::convert
