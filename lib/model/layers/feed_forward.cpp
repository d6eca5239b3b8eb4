#include "model/layers/feed_forward.h"

namespace nmt::model {

FeedForward::FeedForward(ParameterLayout& layout, const ModelConfig& config, const std::string& layer,
                         const std::string& norm)
    : stage_(layout.begin_stage()),
      expand_(layout,
              config.conventions.gated ? std::vector{layer + ".gate", layer + ".fc1"} : std::vector{layer + ".fc1"},
              config.width, config.ffn, config.conventions.biases),
      contract_(layout, {layer + ".fc2"}, config.ffn, config.width, config.conventions.biases),
      norm_(layout, norm, config, contract_.bias()),
      hidden_width_(config.ffn),
      fused_(config.conventions.has_plain_relu() && config.adapter_rank == 0),
      activate_{.function = config.conventions.activation} {}

Stream FeedForward::forward(const Pass& pass, const Tokens& tokens, const Stream& x) {
  pass.need(stage_);
  const auto scope = sublayer_scope(pass);
  const Dropout dropout{pass.dropout.ffn, expand_.site(), tokens.dropout_keys};
  Tensor hidden = expand_.forward(pass, x.input, fused_ ? Linear::Finish::bias_relu : Linear::Finish::bias);
  if (!fused_) {
    activate_ = {pass.take(hidden.rows, hidden_width_), hidden, activate_.function, dropout};
    pass.run(activate_);
    hidden = activate_.out;
  } else if (dropout.rate > 0) {
    pass.run(ApplyDropout{hidden, dropout});
  }
  return norm_.forward(pass, tokens, x, contract_.forward(pass, hidden, Linear::Finish::none));
}

void FeedForward::backward(const Pass& pass, const Stream& d) const {
  norm_.backward(pass, d);
  if (fused_) {
    expand_.backward_with(pass, contract_, d.input, d.input, pass.dropout.ffn);
  } else {
    const Arena::Scope scope(pass.arena);
    const Tensor d_hidden = pass.take_like(activate_.out);
    contract_.backward(pass, d_hidden, d.input);
    pass.run(ActivateBackward{activate_, d_hidden});
    expand_.backward(pass, d.input, activate_.in);
  }
  pass.done(stage_);
}

}  // namespace nmt::model
