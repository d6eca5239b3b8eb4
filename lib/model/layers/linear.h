// The affine layer x W' + b, or without a bias x W'.
#pragma once

#include <string>
#include <vector>

#include "model/layers/adapter.h"

namespace nmt::model {

class Linear {
 public:
  // Several names make one layer whose outputs lie side by side.
  Linear(ParameterLayout& layout, const std::vector<std::string>& names, int64_t inputs, int64_t outputs_each,
         bool biased = true);

  // A layer before a ResidualNorm leaves its bias to that, which adds it, and sums its gradient, in passing.
  // One with an adapter takes no ReLU.
  enum class Finish { bias, bias_relu, none };

  int64_t outputs() const { return weight_.rows; }
  const Param& bias() const { return bias_; }
  // For the dropout that belongs to this layer.
  uint32_t site() const { return dropout_site(bias_ ? bias_ : weight_); }

  Tensor forward(const Pass& pass, const Tensor& x, Finish finish = Finish::bias);

  // Adds to the gradients of what forward() used, and sets or adds to `d_x`.
  void backward(const Pass& pass, const Tensor& d_x, const Tensor& d_out, bool add_to_d_x = false) const;
  // The same for next(dropout(relu(this(x)))), both layers at once, where `next` has left its bias to a ResidualNorm.
  void backward_with(const Pass& pass, const Linear& next, const Tensor& d_x, const Tensor& d_out, float dropout) const;

 private:
  Gemm weight_gradient(const Pass& pass, const Tensor& d_out) const;
  Gemm input_gradient(const Pass& pass, const Tensor& d_x, const Tensor& d_out, bool accumulate = false) const;

  Param weight_, bias_;
  std::optional<Adapter> adapter_;
  Gemm op_;
};

}  // namespace nmt::model
