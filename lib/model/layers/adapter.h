// A low-rank change to frozen weights (Hu et al. 2022): the layer then multiplies by W + up down.
#pragma once

#include <string>
#include <vector>

#include "model/pass.h"

namespace nmt::model {

class Adapter {
 public:
  // For the matrices of these names, which are stacked in `weights`. They share one `down`.
  Adapter(ParameterLayout& layout, const std::vector<std::string>& names, const Param& weights);

  void add_to(const Pass& pass, const Tensor& out, const Tensor& x);
  // Adds to its own gradients, and to `d_x`.
  void backward(const Pass& pass, const Tensor& d_x, const Tensor& d_out) const;

 private:
  Param down_, up_;
  Tensor x_, narrow_;
};

}  // namespace nmt::model
