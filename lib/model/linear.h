// The affine layer x W' + b.
#pragma once

#include <string>
#include <vector>

#include "model/pass.h"

namespace nmt {

class Linear {
 public:
  // Several names make one layer whose outputs lie side by side.
  Linear(ParameterLayout& layout, const std::vector<std::string>& names, int64_t inputs, int64_t outputs_each);

  // A layer before a Junction leaves its bias to that, which adds it, and sums its gradient, in passing.
  enum class Finish { bias, bias_relu, none };

  const Param& bias() const { return bias_; }

  Tensor forward(const Pass& pass, const Tensor& x, Finish finish = Finish::bias);
  void forward_into(const Pass& pass, const Tensor& out, const Tensor& x, Finish finish = Finish::bias);

  // Adds to the weight's gradient, and sets or adds to `d_x`.
  void backward(const Pass& pass, const Tensor& d_x, const Tensor& d_out, bool add_to_d_x = false) const;
  // Adds to the bias's gradient. See BiasBackward for the other two.
  void bias_backward(const Pass& pass, const Tensor& d_out, const Tensor& activated = {}, float scale = 1) const;

 private:
  Param weight_, bias_;
  Tensor x_;
};

}  // namespace nmt
