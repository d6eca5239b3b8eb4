#include "model/layers/attention.h"

namespace nmt::model {
namespace {

// Part `index` of the `parts` projections that lie side by side in `stacked`.
Tensor part_of(const Tensor& stacked, int64_t index, int64_t parts) {
  return stacked.col_range(index * stacked.cols / parts, stacked.cols / parts);
}

Linear projection_in(ParameterLayout& layout, const ModelConfig& config, const std::vector<std::string>& names) {
  return {layout, names, config.width, config.attention_width(), config.conventions.biases};
}

Linear projection_out(ParameterLayout& layout, const ModelConfig& config, const std::string& name) {
  return {layout, {name}, config.attention_width(), config.width, config.conventions.biases};
}

Attention attention_of(const ModelConfig& config, uint32_t site) {
  return {.heads = config.heads, .dropout = {.site = site}, .scoring = {.scaled = config.conventions.scaled_attention}};
}

// `x` itself, or a copy of another type.
Tensor in_type(const Pass& pass, const Tensor& x, DType type) {
  if (x.type == type) return x;
  const Tensor copy = pass.arena.take(type, x.rows, x.cols);
  pass.run(Copy{copy, x});
  return copy;
}

// Completes an attention op whose keys and values are set, runs it, and returns its output.
Tensor attend(const Pass& pass, Attention& op, const Tensor& q, const Tokens& tokens, const Tensor& spans) {
  op.q = in_type(pass, q, op.k.type);
  op.out = pass.arena.take(op.k.type, q.rows, q.cols);
  op.log_sums = pass.arena.take(DType::f32, q.rows, op.heads);
  op.spans = spans;
  op.most_queries = tokens.longest;
  op.dropout.rate = pass.dropout.attention;
  op.dropout.row_keys = tokens.dropout_keys;
  pass.run(op);
  return in_type(pass, op.out, q.type);
}

}  // namespace

SelfAttention::SelfAttention(ParameterLayout& layout, const ModelConfig& config, const std::string& layer,
                             const std::string& norm)
    : stage_(layout.begin_stage()),
      project_(projection_in(layout, config,
                             {layer + ".self_attn.q_proj", layer + ".self_attn.k_proj", layer + ".self_attn.v_proj"})),
      merge_(projection_out(layout, config, layer + ".self_attn.out_proj")),
      norm_(layout, norm, config, merge_.bias()),
      op_(attention_of(config, merge_.site())) {}

Stream SelfAttention::forward(const Pass& pass, const Tokens& tokens, const Stream& x, bool causal,
                              const ScoreBias& bias) {
  pass.need(stage_);
  const auto scope = sublayer_scope(pass);
  const Tensor projected = project_.forward(pass, x.input);
  op_.k = part_of(projected, 1, 3);
  op_.v = part_of(projected, 2, 3);
  op_.most_keys = tokens.longest;
  op_.causal = causal;
  op_.scoring.bias = bias.values;
  d_bias_ = bias.gradient;
  const Tensor attended = attend(pass, op_, part_of(projected, 0, 3), tokens, tokens.self_spans);
  return norm_.forward(pass, tokens, x, merge_.forward(pass, attended, Linear::Finish::none));
}

void SelfAttention::backward(const Pass& pass, const Stream& d) const {
  const Arena::Scope scope(pass.arena);
  const Tensor d_attended = pass.take_like(op_.out), d_projected = pass.take(d.input.rows, 3 * op_.out.cols);
  norm_.backward(pass, d);
  merge_.backward(pass, d_attended, d.input);
  pass.run(AttentionBackward{op_, part_of(d_projected, 0, 3), part_of(d_projected, 1, 3), part_of(d_projected, 2, 3),
                             d_attended, d_bias_});
  project_.backward(pass, d.input, d_projected);
  pass.done(stage_);
}

Stream SelfAttention::step(const Pass& pass, const Tokens& tokens, const Stream& x, const StepCache& cache) {
  const auto scope = sublayer_scope(pass);
  const Tensor projected = project_.forward(pass, x.input), &kept = cache.keys_and_values;
  pass.run(Copy{.out = kept, .in = projected.col_range(kept.cols / 2, kept.cols), .out_rows = cache.places});
  const Tensor attended = pass.arena.take(kept.type, projected.rows, kept.cols / 2);
  pass.run(AttentionStep{.out = attended,
                         .q = in_type(pass, part_of(projected, 0, 3), kept.type),
                         .k = part_of(kept, 0, 2),
                         .v = part_of(kept, 1, 2),
                         .history = cache.history,
                         .positions = tokens.positions,
                         .heads = op_.heads,
                         .scoring = {op_.scoring.scaled, cache.bias}});
  return norm_.forward(pass, {}, x, merge_.forward(pass, in_type(pass, attended, x.input.type), Linear::Finish::none));
}

CrossAttention::CrossAttention(ParameterLayout& layout, const ModelConfig& config, const std::string& layer,
                               const std::string& norm)
    : stage_(layout.begin_stage()),
      query_(projection_in(layout, config, {layer + ".encoder_attn.q_proj"})),
      key_value_(projection_in(layout, config, {layer + ".encoder_attn.k_proj", layer + ".encoder_attn.v_proj"})),
      merge_(projection_out(layout, config, layer + ".encoder_attn.out_proj")),
      norm_(layout, norm, config, merge_.bias()),
      op_(attention_of(config, merge_.site())) {}

void CrossAttention::use_source(const Tensor& keys_and_values, int32_t longest) {
  op_.k = part_of(keys_and_values, 0, 2);
  op_.v = part_of(keys_and_values, 1, 2);
  op_.most_keys = longest;
}

void CrossAttention::read_source(const Pass& pass, const Tokens& source, const Tensor& encoded) {
  pass.need(stage_);
  use_source(key_value_.forward(pass, encoded), source.longest);
}

Stream CrossAttention::forward(const Pass& pass, const Tokens& tokens, const Stream& x) {
  const auto scope = sublayer_scope(pass);
  const Tensor attended = attend(pass, op_, query_.forward(pass, x.input), tokens, tokens.cross_spans);
  return norm_.forward(pass, tokens, x, merge_.forward(pass, attended, Linear::Finish::none));
}

void CrossAttention::backward(const Pass& pass, const Stream& d, const Tensor& d_encoded, bool add_to_d_encoded) const {
  const Arena::Scope scope(pass.arena);
  const Tensor d_attended = pass.take_like(op_.out), d_query = pass.take_like(op_.out);
  const Tensor d_projected = pass.take(d_encoded.rows, 2 * op_.out.cols);
  norm_.backward(pass, d);
  merge_.backward(pass, d_attended, d.input);
  pass.run(AttentionBackward{op_, d_query, part_of(d_projected, 0, 2), part_of(d_projected, 1, 2), d_attended});
  query_.backward(pass, d.input, d_query);
  key_value_.backward(pass, d_encoded, d_projected, add_to_d_encoded);
  pass.done(stage_);
}

void CrossAttention::store_source(const Pass& pass, const Tensor& encoded, const Tensor& keys_and_values,
                                  const Tensor& places) {
  const Arena::Scope scope(pass.arena);
  pass.run(Copy{.out = keys_and_values, .in = key_value_.forward(pass, encoded), .out_rows = places});
}

Stream CrossAttention::step(const Pass& pass, const StepTokens& tokens, const Stream& x,
                            const Tensor& keys_and_values) {
  use_source(keys_and_values, tokens.longest_source);
  return forward(pass, tokens, x);
}

}  // namespace nmt::model
