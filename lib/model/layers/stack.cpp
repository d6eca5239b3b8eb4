#include "model/layers/stack.h"

#include <fmt/format.h>

namespace nmt::model {

StackEntry::StackEntry(ParameterLayout& layout, const ModelConfig& config, const std::string& norm) {
  if (config.norm == NormPlace::post) return;
  stage_ = layout.begin_stage();
  norm_.emplace(layout, norm, config, Param{});
}

Stream StackEntry::forward(const Pass& pass, const Embedding& embedding, const Tokens& tokens) {
  const Tensor embedded = embedding.forward(pass, tokens);
  if (!norm_) return {embedded, embedded};
  pass.need(stage_);
  return norm_->forward(pass, tokens, {}, embedded);
}

void StackEntry::backward(const Pass& pass, const Embedding& embedding, const Tokens& tokens, const Stream& d) const {
  if (norm_) {
    norm_->backward(pass, d);
    pass.done(stage_);
  } else {
    embedding.backward(pass, tokens, d.residual);
  }
  embedding.backward(pass, tokens, d.input);
}

Stream gradient_at_top(const Pass& pass, const Tensor& d_output) {
  const Stream d{pass.take_like(d_output), d_output};
  pass.run(Zero{d.residual});
  return d;
}

NormNames::NormNames(const std::string& stack, int layers, const std::vector<const char*>& kinds, NormPlace place)
    : next_(place == NormPlace::pre ? 1 : 0) {
  for (int layer = 0; layer < layers; ++layer) {
    for (const char* kind : kinds) names_.push_back(fmt::format("{}.layers.{}.{}_layer_norm", stack, layer, kind));
  }
  names_.push_back(stack + ".layer_norm");
}

}  // namespace nmt::model
