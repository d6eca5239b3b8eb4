#include "model/layers/ssru.h"

namespace nmt::model {

SsruLayer::SsruLayer(ParameterLayout& layout, const ModelConfig& config, const std::string& layer,
                     const std::string& norm)
    : stage_(layout.begin_stage()),
      project_(layout, {layer + ".ssru.input", layer + ".ssru.forget"}, config.width, config.width, /*biased=*/false),
      forget_bias_(layout.add_vectors({layer + ".ssru.forget.bias"}, config.width, {})),
      norm_(layout, norm, config, Param{}) {}

Stream SsruLayer::run(const Pass& pass, const Tokens& tokens, const Stream& x) {
  op_.projected = project_.forward(pass, x.input);
  op_.bias = pass.weight(forget_bias_);
  op_.out = pass.take_like(x.input);
  pass.run(op_);
  return norm_.forward(pass, tokens, x, op_.out);
}

Stream SsruLayer::forward(const Pass& pass, const Tokens& tokens, const Stream& x) {
  pass.need(stage_);
  const auto scope = sublayer_scope(pass);
  op_ = {.cells = pass.arena.take(DType::f32, x.input.rows, x.input.cols), .spans = tokens.self_spans};
  return run(pass, tokens, x);
}

void SsruLayer::backward(const Pass& pass, const Stream& d) const {
  norm_.backward(pass, d);
  pass.run(SsruBackward{op_, d.input});
  pass.run(BiasBackward{pass.gradient(forget_bias_), op_.projected.col_range(d.input.cols, d.input.cols)});
  project_.backward(pass, d.input, op_.projected);
  pass.done(stage_);
}

Stream SsruLayer::step(const Pass& pass, const Stream& x, const Tensor& cells, const Tensor& earlier,
                       const Tensor& earlier_rows) {
  const auto scope = sublayer_scope(pass);
  op_ = {.cells = cells, .earlier = earlier, .earlier_rows = earlier_rows};
  return run(pass, {}, x);
}

}  // namespace nmt::model
