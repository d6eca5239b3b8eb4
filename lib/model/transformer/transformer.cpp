#include "model/transformer/transformer.h"

#include <fmt/core.h>

namespace nmt::model {

Transformer::Transformer(const ModelConfig& config)
    : Model(config),
      embedding_(layout_, config.vocabulary, config.width),
      encoder_entry_(layout_, config, "model.encoder.layers.0.self_attn_layer_norm"),
      encoder_(make_encoder()),
      decoder_entry_(layout_, config, "model.decoder.layers.0.self_attn_layer_norm"),
      decoder_(make_decoder()) {}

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
    layers.push_back({{layout_, config_, name, norms.next()},
                      {layout_, config_, name, norms.next()},
                      {layout_, config_, name, norms.next()}});
  }
  return layers;
}

void Transformer::compute_loss(const Pass& pass, const PackedBatch& batch, const Objective& objective) {
  const Arena::Scope scope(pass.arena);
  const Tensor encoded = encode(pass, batch.source);
  const Tensor decoded = decode(pass, batch, encoded);
  pass.need(layout_.output_stage());
  const Tensor d_decoded = embedding_.loss(pass, decoded, batch.labels, objective);
  if (!pass.gradients) return;
  pass.done(layout_.output_stage());
  const Tensor d_encoded = pass.take_like(encoded);
  decode_backward(pass, batch.target, d_decoded, d_encoded);
  encode_backward(pass, batch.source, d_encoded);
  pass.done(ParameterLayout::input_stage);
}

Tensor Transformer::encode(const Pass& pass, const Tokens& source) {
  const ProfileRange range(pass.device, "encoder forward");
  pass.need(ParameterLayout::input_stage);
  Stream x = encoder_entry_.forward(pass, embedding_, source);
  for (EncoderLayer& layer : encoder_) {
    x = layer.attention.forward(pass, source, x, /*causal=*/false);
    x = layer.feed_forward.forward(pass, source, x);
  }
  return x.input;
}

void Transformer::encode_backward(const Pass& pass, const Tokens& source, const Tensor& d_encoded) const {
  const ProfileRange range(pass.device, "encoder backward");
  const Stream d = gradient_at_top(pass, d_encoded);
  for (auto layer = encoder_.rbegin(); layer != encoder_.rend(); ++layer) {
    layer->feed_forward.backward(pass, d);
    layer->attention.backward(pass, d);
  }
  encoder_entry_.backward(pass, embedding_, source, d);
}

Tensor Transformer::decode(const Pass& pass, const PackedBatch& batch, const Tensor& encoded) {
  const ProfileRange range(pass.device, "decoder forward");
  Stream x = decoder_entry_.forward(pass, embedding_, batch.target);
  for (DecoderLayer& layer : decoder_) {
    x = layer.attention.forward(pass, batch.target, x, /*causal=*/true);
    layer.source_attention.read_source(pass, batch.source, encoded);
    x = layer.source_attention.forward(pass, batch.target, x);
    x = layer.feed_forward.forward(pass, batch.target, x);
  }
  return x.input;
}

void Transformer::decode_backward(const Pass& pass, const Tokens& target, const Tensor& d_decoded,
                                  const Tensor& d_encoded) const {
  const ProfileRange range(pass.device, "decoder backward");
  const Stream d = gradient_at_top(pass, d_decoded);
  for (auto layer = decoder_.rbegin(); layer != decoder_.rend(); ++layer) {
    layer->feed_forward.backward(pass, d);
    layer->source_attention.backward(pass, d, d_encoded, /*add_to_d_encoded=*/layer != decoder_.rbegin());
    layer->attention.backward(pass, d);
  }
  decoder_entry_.backward(pass, embedding_, target, d);
}

}  // namespace nmt::model
