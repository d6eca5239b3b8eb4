#include "model/layers/feed_forward.h"

namespace nmt::model {

FeedForward::FeedForward(ParameterLayout& layout, const ModelConfig& config, const std::string& layer,
                         const std::string& norm)
    : stage_(layout.begin_stage()),
      expand_(layout, {layer + ".fc1"}, config.width, config.ffn),
      contract_(layout, {layer + ".fc2"}, config.ffn, config.width),
      norm_(layout, norm, config, contract_.bias()) {}

Stream FeedForward::forward(const Pass& pass, const Tokens& tokens, const Stream& x) {
  pass.need(stage_);
  const Tensor hidden = expand_.forward(pass, x.input, Linear::Finish::bias_relu);
  if (pass.dropout.ffn > 0) {
    pass.run(ApplyDropout{hidden, {pass.dropout.ffn, dropout_site(expand_.bias()), tokens.dropout_keys}});
  }
  return norm_.forward(pass, tokens, x.residual, contract_.forward(pass, hidden, Linear::Finish::none));
}

void FeedForward::backward(const Pass& pass, const Stream& d) const {
  norm_.backward(pass, d);
  expand_.backward_with(pass, contract_, d.input, d.input, pass.dropout.ffn);
  pass.done(stage_);
}

}  // namespace nmt::model
