// The feed-forward sublayer, with the residual sum and norm that follow it. It is one stage of the layout, and is made
// and called as the attention sublayers are.
#pragma once

#include "model/layers/linear.h"
#include "model/layers/residual_norm.h"

namespace nmt::model {

class FeedForward {
 public:
  FeedForward(ParameterLayout& layout, const ModelConfig& config, const std::string& layer, const std::string& norm);

  Stream forward(const Pass& pass, const Tokens& tokens, const Stream& x);
  void backward(const Pass& pass, const Stream& d) const;

 private:
  int stage_;
  Linear expand_, contract_;
  ResidualNorm norm_;
  int64_t hidden_width_;
  bool fused_;         // a plain ReLU is done by the GEMMs
  Activate activate_;  // any other activation
};

}  // namespace nmt::model
