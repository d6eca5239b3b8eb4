// The SSRU of Kim et al. 2019, with the residual sum and norm that follow it. It takes the place of a decoder's
// self-attention, and keeps one vector for each hypothesis. It is made and called as the attention sublayers are.
#pragma once

#include "model/layers/linear.h"
#include "model/layers/residual_norm.h"

namespace nmt::model {

class SsruLayer {
 public:
  SsruLayer(ParameterLayout& layout, const ModelConfig& config, const std::string& layer, const std::string& norm);

  Stream forward(const Pass& pass, const Tokens& tokens, const Stream& x);
  void backward(const Pass& pass, const Stream& d) const;
  // Sets `cells` from the listed rows of `earlier`, as the op does.
  Stream step(const Pass& pass, const Stream& x, const Tensor& cells, const Tensor& earlier,
              const Tensor& earlier_rows);

 private:
  // Completes `op_`, and runs the sublayer.
  Stream run(const Pass& pass, const Tokens& tokens, const Stream& x);

  int stage_;
  Linear project_;
  Param forget_bias_;
  ResidualNorm norm_;
  Ssru op_;
};

}  // namespace nmt::model
