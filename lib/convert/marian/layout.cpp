#include "convert/marian/layout.h"

#include "base/strings.h"
#include "convert/layouts.h"
#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::convert {
namespace {

using device::Activation;
using model::Architecture;
using model::NormPlace;

// Each has one value that we can compute, which is also its default.
const Fields fixed_settings{{"type", "transformer"},
                            {"right-left", "false"},
                            {"layer-normalization", "false"},
                            {"ulr", "false"},
                            {"lemma-dim-emb", "0"},
                            {"lemma-dependency", ""},
                            {"factors-dim-emb", "0"},
                            {"special-vocab", ""},
                            {"transformer-ffn-depth", "2"},
                            {"transformer-no-projection", "false"},
                            {"transformer-no-affine", "false"},
                            {"transformer-no-bias", "false"},
                            {"transformer-pool", "false"},
                            {"transformer-rnn-projection", "false"},
                            {"transformer-tied-layers", ""},
                            {"transformer-attention-mask", "default"},
                            {"transformer-train-position-embeddings", "false"},
                            {"transformer-disable-position-embeddings", "false"}};

constexpr std::string_view read_settings =
    " dim-emb dim-vocabs enc-depth dec-depth dec-cell input-types output-omit-bias tied-embeddings tied-embeddings-src "
    "tied-embeddings-all transformer-heads transformer-dim-ffn transformer-decoder-dim-ffn "
    "transformer-decoder-ffn-depth "
    "transformer-ffn-activation transformer-decoder-autoreg transformer-preprocess transformer-postprocess "
    "transformer-postprocess-emb transformer-postprocess-top ";

// They bear on training, on other kinds of model, or on what a fixed setting turns off.
constexpr std::string_view idle_settings =
    " version dim-rnn enc-type enc-cell enc-cell-depth dec-cell-base-depth dec-cell-high-depth skip factors-combine "
    "bert-train-type-embeddings bert-type-vocab-size ulr-dim-emb ulr-trainable-transformation separator-symbol "
    "transformer-aan-activation transformer-aan-depth transformer-aan-nogate transformer-dim-aan "
    "transformer-alibi-shift "
    "transformer-alibi-trainable transformer-guided-alignment-layer transformer-depth-scaling ";

// Marian spells the steps round a sublayer with a letter each: d for dropout, a for the residual sum, and n for a norm.
// Pre-norm is refused: the decoder of Marian 1.12 does not compute such a model as its own training does.
void require_post_norm(const ToolkitSettings& settings) {
  const Fields usual{{"transformer-preprocess", ""},
                     {"transformer-postprocess", "dan"},
                     {"transformer-postprocess-top", ""},
                     {"transformer-postprocess-emb", "d"}};
  const auto without_dropout = [](std::string steps) { return std::erase(steps, 'd'), steps; };
  for (const auto& [name, steps] : usual) {
    if (without_dropout(settings.text(name, steps)) != without_dropout(steps))
      settings.refuse(name, fmt::format("'{}', as in a post-norm model", steps));
  }
}

// The decoder starts from a vector of zeros, which is our <pad>. The output bias keeps that out of the translation.
model::Conventions conventions_of_marian(Activation activation, bool tied_source, bool tied_output) {
  return {.norm_epsilon = 1e-6F,
          .activation = activation,
          .first_position = 0,
          .tied_output = tied_output,
          .output_bias = true,
          .tied_source = tied_source,
          .has_bos = false,
          .fixed_padding = true,
          .decoder_start = model::hidden_word};
}

// `part` follows "model.STACK.layers.N." in our name.
std::string layer_tensor_name(std::string_view part, bool is_weight, bool has_ssru) {
  const auto norm_name = [&](std::string_view owner) {
    return fmt::format("{}_ln_{}", owner, is_weight ? "scale" : "bias");
  };
  if (part == "self_attn_layer_norm") return norm_name(has_ssru ? "rnn_ffn" : "self_Wo");
  if (part == "encoder_attn_layer_norm") return norm_name("context_Wo");
  if (part == "final_layer_norm") return norm_name("ffn_ffn");
  const char kind = is_weight ? 'W' : 'b';
  if (part.starts_with("fc")) return fmt::format("ffn_{}{}", kind, part.back());
  if (part.starts_with("ssru.")) return fmt::format("rnn_{}{}", kind, part == "ssru.forget" ? "f" : "");
  return fmt::format("{}_{}{}", part.starts_with("self_attn.") ? "self" : "context", kind, part[part.find('.') + 1]);
}

}  // namespace

model::ModelConfig read_marian_config(const ToolkitSettings& settings) {
  for (const auto& [name, value] : fixed_settings) settings.require(name, {value});
  for (const auto& [name, value] : settings.values()) {
    if (!fixed_settings.contains(name) && !lists(read_settings, name) && !lists(idle_settings, name))
      settings.refuse(name, "absent, as this release does not know that setting");
  }
  const std::string inputs = settings.text("input-types");
  for (std::string_view rest = inputs; !rest.empty();) {
    if (!lists(" sequence alignment weight ", text::take_until(rest, ','))) settings.refuse("input-types", "sequences");
  }
  settings.require("transformer-decoder-dim-ffn", {"0", settings.text("transformer-dim-ffn")});
  settings.require("transformer-decoder-ffn-depth", {"0", "2"});
  settings.require("transformer-ffn-activation", {"relu", "swish"});
  settings.require("transformer-decoder-autoreg", {"self-attention", "rnn"});
  const bool is_recurrent = settings.text("transformer-decoder-autoreg") == "rnn";
  if (is_recurrent && settings.text("dec-cell") != "ssru") settings.refuse("dec-cell", "ssru");
  require_post_norm(settings);
  const bool ties_all = settings.flag("tied-embeddings-all");
  return {.encoder_layers = settings.count("enc-depth"),
          .decoder_layers = settings.count("dec-depth"),
          .width = settings.count("dim-emb"),
          .ffn = settings.count("transformer-dim-ffn"),
          .heads = settings.count("transformer-heads"),
          .norm = NormPlace::post,
          .architecture = is_recurrent ? Architecture::ssru : Architecture::transformer,
          .conventions = conventions_of_marian(
              settings.text("transformer-ffn-activation") == "relu" ? Activation::relu : Activation::swish,
              ties_all || settings.flag("tied-embeddings-src"), ties_all || settings.flag("tied-embeddings"))};
}

std::array<int32_t, 2> marian_vocabulary_sizes(const ToolkitSettings& settings) {
  const std::string listed = settings.text("dim-vocabs");
  std::string_view rest = listed;
  std::array<int32_t, 2> sizes{};
  for (int32_t& size : sizes) {
    size = to_number<int32_t>(text::take_until(rest, ',')).value_or(0);
    if (size < 3 || size > 1 << 19) settings.refuse("dim-vocabs", "two sizes, from 3 to 524288");
  }
  return sizes;
}

bool suits_marian(const model::ModelConfig& config) {
  const model::Conventions& own = config.conventions;
  return config.norm == NormPlace::post &&
         own == conventions_of_marian(own.activation, own.tied_source, own.tied_output) &&
         (own.activation == Activation::relu || own.activation == Activation::swish);
}

std::string marian_settings(const model::ModelConfig& config, std::array<int32_t, 2> vocabulary_sizes) {
  const model::Conventions& own = config.conventions;
  const bool has_ssru = config.architecture == Architecture::ssru;
  std::string yaml;
  const auto add = [&](std::string_view name, const auto& value) { yaml += fmt::format("{}: {}\n", name, value); };
  add("type", "transformer");
  add("dim-vocabs", fmt::format("\n  - {}\n  - {}", vocabulary_sizes[0], vocabulary_sizes[1]));
  add("dim-emb", config.width);
  add("enc-depth", config.encoder_layers);
  add("dec-depth", config.decoder_layers);
  add("dec-cell", has_ssru ? "ssru" : "gru");
  add("tied-embeddings", own.tied_output);
  add("tied-embeddings-src", own.tied_source);
  add("tied-embeddings-all", own.tied_source && own.tied_output);
  add("transformer-heads", config.heads);
  add("transformer-dim-ffn", config.ffn);
  add("transformer-ffn-depth", 2);
  add("transformer-ffn-activation", name_of(own.activation));
  add("transformer-decoder-autoreg", has_ssru ? "rnn" : "self-attention");
  add("transformer-preprocess", "\"\"");
  add("transformer-postprocess", "dan");
  add("transformer-postprocess-emb", "d");
  add("transformer-postprocess-top", "\"\"");
  return yaml;
}

std::string marian_name(const model::NamedParam& param, const model::ModelConfig& config) {
  if (param.name == embedding_param) return config.conventions.tied_source ? "Wemb" : "decoder_Wemb";
  if (param.name == source_embedding_param) return "encoder_Wemb";
  if (param.name == output_param) return "decoder_ff_logit_out_Wt";
  if (param.name == output_bias_param) return "decoder_ff_logit_out_b";
  const bool is_weight = param.name.ends_with(".weight");
  std::string_view rest = std::string_view(param.name).substr(0, param.name.rfind('.'));
  text::take_until(rest, '.');
  const std::string_view stack = text::take_until(rest, '.');
  text::take_until(rest, '.');
  const int layer = to_number<int>(text::take_until(rest, '.')).value_or(0) + 1;
  return fmt::format(
      "{}_l{}_{}", stack, layer,
      layer_tensor_name(rest, is_weight, stack == "decoder" && config.architecture == Architecture::ssru));
}

std::vector<int64_t> marian_shape(const model::NamedParam& param, int64_t tokens) {
  if (param.role == model::Role::matrix) return {param.cols, param.rows};
  if (param.role == model::Role::embedding) return {tokens, param.cols};
  return {1, is_by_token(param) ? tokens : param.cols};
}

}  // namespace nmt::convert
