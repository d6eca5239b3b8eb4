#include "model/lstm/lstm_model.h"

#include <fmt/format.h>

namespace nmt::model {

LstmModel::LstmModel(const ModelConfig& config, const Freezer& freezer)
    : Model(config, freezer),
      embedding_(layout_, config),
      encoder_entry_(layout_, config, "model.encoder.layers.0.lstm_layer_norm"),
      encoder_(make_encoder()),
      decoder_entry_(layout_, config, "model.decoder.layers.0.lstm_layer_norm") {
  make_decoder();
}

std::vector<LstmLayer> LstmModel::make_encoder() {
  NormNames norms("model.encoder", config_.encoder_layers, {"lstm"}, config_.norm);
  std::vector<LstmLayer> layers;
  layers.reserve(config_.encoder_layers);
  for (int index = 0; index < config_.encoder_layers; ++index) {
    layers.emplace_back(layout_, config_, fmt::format("model.encoder.layers.{}", index), norms.next(), 2);
  }
  return layers;
}

void LstmModel::make_decoder() {
  const bool attends = config_.heads > 0;
  NormNames norms("model.decoder", config_.decoder_layers,
                  attends ? std::vector{"lstm", "encoder_attn"} : std::vector{"lstm"}, config_.norm);
  if (config_.ffn > 0) norms.add_last("model.decoder.readout_layer_norm");
  for (int index = 0; index < config_.decoder_layers; ++index) {
    const std::string name = fmt::format("model.decoder.layers.{}", index);
    decoder_.push_back({{layout_, config_, name, norms.next(), 1}, std::nullopt});
    if (attends) decoder_.back().source_attention.emplace(layout_, config_, name, norms.next());
  }
  if (config_.ffn > 0) readout_.emplace(layout_, config_, "model.decoder.readout", norms.next());
}

std::vector<LstmState> LstmModel::zero_states(const Pass& pass, const TimeSteps& times, size_t cells) const {
  return LstmState::zeros(pass, times, static_cast<int64_t>(cells), config_.width);
}

void LstmModel::compute_loss(const Pass& pass, const PackedBatch& batch, const Objective& objective) {
  const Arena::Scope scope(pass.arena);
  const Encoded encoded = encode(pass, batch.source);
  const TimeSteps times(pass, batch.target);
  const Tensor decoded = decode(pass, batch, times, encoded);
  pass.need(layout_.output_stage());
  const Tensor d_decoded = embedding_.loss(pass, decoded, batch, objective);
  if (!pass.gradients) return;
  pass.done(layout_.output_stage());
  const Encoded d_encoded{encoded.times, zero_states(pass, encoded.times, encoded.states.size()),
                          pass.take_like(encoded.output)};
  pass.run(Zero{d_encoded.output});
  decode_backward(pass, batch.target, times, d_decoded, d_encoded);
  if (!encoder_is_frozen_) encode_backward(pass, batch.source, d_encoded);
  pass.done(ParameterLayout::input_stage);
}

LstmModel::Encoded LstmModel::encode(const Pass& pass, const Tokens& source) {
  const ProfileRange range(pass.device, "encoder forward");
  pass.need(ParameterLayout::input_stage);
  Encoded encoded{{pass, source}};
  encoded.states = zero_states(pass, encoded.times, 2 * encoder_.size());
  Stream x = encoder_entry_.forward(pass, embedding_, source);
  for (size_t i = 0; i < encoder_.size(); ++i) {
    x = encoder_[i].forward(pass, source, encoded.times, x, std::span(encoded.states).subspan(2 * i, 2));
  }
  encoded.output = x.input;
  return encoded;
}

void LstmModel::encode_backward(const Pass& pass, const Tokens& source, const Encoded& d_encoded) const {
  const ProfileRange range(pass.device, "encoder backward");
  const Stream d = gradient_at_top(pass, d_encoded.output);
  for (size_t i = encoder_.size(); i-- > 0;) {
    encoder_[i].backward(pass, d_encoded.times, d, std::span(d_encoded.states).subspan(2 * i, 2));
  }
  encoder_entry_.backward(pass, embedding_, source, d);
}

Tensor LstmModel::decode(const Pass& pass, const PackedBatch& batch, const TimeSteps& times, const Encoded& encoded) {
  const ProfileRange range(pass.device, "decoder forward");
  const std::vector<LstmState> states = zero_states(pass, times, decoder_.size());
  Stream x = decoder_entry_.forward(pass, embedding_, batch.target);
  for (size_t i = 0; i < decoder_.size(); ++i) {
    if (i < encoded.states.size()) states[i].copy(pass, times.slots(), encoded.states[i], encoded.times.slots());
    x = decoder_[i].lstm.forward(pass, batch.target, times, x, {&states[i], 1});
    if (auto& attention = decoder_[i].source_attention) {
      attention->read_source(pass, batch.source, encoded.output);
      x = attention->forward(pass, batch.target, x);
    }
  }
  return (readout_ ? readout_->forward(pass, batch.target, x) : x).input;
}

void LstmModel::decode_backward(const Pass& pass, const Tokens& target, const TimeSteps& times, const Tensor& d_decoded,
                                const Encoded& d_encoded) const {
  const ProfileRange range(pass.device, "decoder backward");
  const std::vector<LstmState> d_states = zero_states(pass, times, decoder_.size());
  const Stream d = gradient_at_top(pass, d_decoded);
  if (readout_) readout_->backward(pass, d);
  for (size_t i = decoder_.size(); i-- > 0;) {
    if (const auto& attention = decoder_[i].source_attention) {
      attention->backward(pass, d, d_encoded.output, /*add_to_d_encoded=*/true);
    }
    decoder_[i].lstm.backward(pass, times, d, {&d_states[i], 1});
    if (i < d_encoded.states.size())
      d_encoded.states[i].copy(pass, d_encoded.times.slots(), d_states[i], times.slots());
  }
  decoder_entry_.backward(pass, embedding_, target, d);
}

}  // namespace nmt::model
