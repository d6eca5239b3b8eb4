#include "model/transformer/transformer.h"

#include <fmt/format.h>

#include <cmath>

namespace nmt::model {

Transformer::Transformer(const ModelConfig& config, const Freezer& freezer)
    : Model(config, freezer),
      embedding_(layout_, config),
      encoder_entry_(layout_, config, "model.encoder.layers.0.self_attn_layer_norm"),
      encoder_positions_(layout_, config, "model.encoder", /*causal=*/false),
      encoder_(make_encoder()),
      decoder_entry_(layout_, config, "model.decoder.layers.0.self_attn_layer_norm"),
      decoder_positions_(layout_, config, "model.decoder", /*causal=*/true),
      decoder_(make_decoder()),
      output_stage_(embedding_.add_output_layer(layout_)) {}

void Transformer::place(Device& device) {
  embedding_.place(device, longest_output() + 1);
  encoder_positions_.place(device);
  decoder_positions_.place(device);
}

std::vector<Transformer::EncoderLayer> Transformer::make_encoder() {
  NormNames norms("model.encoder", config_.encoder_layers, {"self_attn", "final"}, config_.norm);
  std::vector<EncoderLayer> layers;
  for (int index = 0; index < config_.encoder_layers; ++index) {
    const std::string name = fmt::format("model.encoder.layers.{}", index);
    layers.push_back({{layout_, config_, name, norms.next()}, {layout_, config_, name, norms.next()}});
  }
  return layers;
}

std::vector<Transformer::DecoderLayer> Transformer::make_decoder() {
  NormNames norms("model.decoder", config_.decoder_layers, {"self_attn", "encoder_attn", "final"}, config_.norm);
  std::vector<DecoderLayer> layers;
  for (int index = 0; index < config_.decoder_layers; ++index) {
    const std::string name = fmt::format("model.decoder.layers.{}", index);
    std::optional<SelfAttention> attention;
    std::optional<SsruLayer> ssru;
    if (config_.architecture == Architecture::ssru) {
      ssru.emplace(layout_, config_, name, norms.next());
    } else {
      attention.emplace(layout_, config_, name, norms.next());
    }
    layers.push_back({attention, ssru, {layout_, config_, name, norms.next()}, {layout_, config_, name, norms.next()}});
  }
  return layers;
}

void Transformer::compute_loss(const Pass& pass, const PackedBatch& batch, const Objective& objective) {
  const Arena::Scope scope(pass.arena);
  const Tensor encoded = encode(pass, batch.source);
  const Tensor decoded = decode(pass, batch, encoded);
  if (output_stage_) pass.need(*output_stage_);
  pass.need(layout_.output_stage());
  const Tensor d_decoded = embedding_.loss(pass, decoded, batch, objective);
  if (!pass.gradients) return;
  pass.done(layout_.output_stage());
  if (output_stage_) pass.done(*output_stage_);
  const Tensor d_encoded = pass.take_like(encoded);
  decode_backward(pass, batch.target, d_decoded, d_encoded);
  if (!encoder_is_frozen_) encode_backward(pass, batch.source, d_encoded);
  if (embedding_.source_stage()) pass.done(*embedding_.source_stage());
  pass.done(ParameterLayout::input_stage);
}

void Transformer::finish_stack(const Pass& pass, const Tokens& tokens, const Tensor& x, bool is_decoder) const {
  constexpr uint32_t site = 1;  // the embeddings have 0, and the layers those of their parameters
  const float own_rate = is_decoder ? pass.dropout.decoder_result : 0;
  const float rate = config_.conventions.final_dropout ? pass.dropout.residual : own_rate;
  const bool scaled = is_decoder && config_.conventions.scaled_output;
  if (rate == 0 && !scaled) return;
  pass.run(ApplyDropout{x, {rate, site, tokens.dropout_keys}, scaled ? 1 / std::sqrt(static_cast<float>(x.cols)) : 1});
}

Tensor Transformer::encode(const Pass& pass, const Tokens& source) {
  const ProfileRange range(pass.device, "encoder forward");
  pass.need(ParameterLayout::input_stage);
  if (embedding_.source_stage()) pass.need(*embedding_.source_stage());
  Stream x = encoder_entry_.forward(pass, embedding_, source);
  const ScoreBias& bias = encoder_positions_.forward(pass);
  for (EncoderLayer& layer : encoder_) {
    x = layer.attention.forward(pass, source, x, /*causal=*/false, bias);
    x = layer.feed_forward.forward(pass, source, x);
  }
  finish_stack(pass, source, x.input, /*is_decoder=*/false);
  return x.input;
}

void Transformer::encode_backward(const Pass& pass, const Tokens& source, const Tensor& d_encoded) const {
  const ProfileRange range(pass.device, "encoder backward");
  finish_stack(pass, source, d_encoded, /*is_decoder=*/false);
  const Stream d = gradient_at_top(pass, d_encoded);
  for (auto layer = encoder_.rbegin(); layer != encoder_.rend(); ++layer) {
    layer->feed_forward.backward(pass, d);
    layer->attention.backward(pass, d);
  }
  encoder_positions_.backward(pass);
  encoder_entry_.backward(pass, embedding_, source, d);
}

Tensor Transformer::decode(const Pass& pass, const PackedBatch& batch, const Tensor& encoded) {
  const ProfileRange range(pass.device, "decoder forward");
  Stream x = decoder_entry_.forward(pass, embedding_, batch.target);
  const ScoreBias& bias = decoder_positions_.forward(pass);
  for (DecoderLayer& layer : decoder_) {
    x = layer.ssru ? layer.ssru->forward(pass, batch.target, x)
                   : layer.attention->forward(pass, batch.target, x, /*causal=*/true, bias);
    layer.source_attention.read_source(pass, batch.source, encoded);
    x = layer.source_attention.forward(pass, batch.target, x);
    x = layer.feed_forward.forward(pass, batch.target, x);
  }
  finish_stack(pass, batch.target, x.input, /*is_decoder=*/true);
  return x.input;
}

void Transformer::decode_backward(const Pass& pass, const Tokens& target, const Tensor& d_decoded,
                                  const Tensor& d_encoded) const {
  const ProfileRange range(pass.device, "decoder backward");
  finish_stack(pass, target, d_decoded, /*is_decoder=*/true);
  const Stream d = gradient_at_top(pass, d_decoded);
  for (auto layer = decoder_.rbegin(); layer != decoder_.rend(); ++layer) {
    layer->feed_forward.backward(pass, d);
    layer->source_attention.backward(pass, d, d_encoded, /*add_to_d_encoded=*/layer != decoder_.rbegin());
    layer->ssru ? layer->ssru->backward(pass, d) : layer->attention->backward(pass, d);
  }
  decoder_positions_.backward(pass);
  decoder_entry_.backward(pass, embedding_, target, d);
}

}  // namespace nmt::model
