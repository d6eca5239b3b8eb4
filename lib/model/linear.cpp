#include "model/linear.h"

#include <cmath>

namespace nmt {
namespace {

std::vector<std::string> with_suffix(std::vector<std::string> names, const char* suffix) {
  for (std::string& name : names) name += suffix;
  return names;
}

}  // namespace

Linear::Linear(ParameterLayout& layout, const std::vector<std::string>& names, int64_t inputs, int64_t outputs_each)
    : weight_(layout.add_matrices(with_suffix(names, ".weight"), outputs_each, inputs,
                                  {.spread = 1 / std::sqrt(static_cast<float>(inputs))})),
      bias_(layout.add_vectors(with_suffix(names, ".bias"), outputs_each, {})) {}

Tensor Linear::forward(const Pass& pass, const Tensor& x, Finish finish) {
  const Tensor out = pass.take(x.rows, weight_.rows);
  forward_into(pass, out, x, finish);
  return out;
}

void Linear::forward_into(const Pass& pass, const Tensor& out, const Tensor& x, Finish finish) {
  x_ = x;
  pass.run(Gemm{.out = out,
                .a = x,
                .b = pass.weight(weight_),
                .transpose_b = true,
                .bias = finish == Finish::none ? Tensor{} : pass.weight(bias_),
                .relu = finish == Finish::bias_relu});
}

void Linear::backward(const Pass& pass, const Tensor& d_x, const Tensor& d_out, bool add_to_d_x) const {
  pass.run(Gemm{.out = pass.gradient(weight_), .a = d_out, .b = x_, .transpose_a = true, .accumulate = true});
  pass.run(Gemm{.out = d_x, .a = d_out, .b = pass.weight(weight_), .accumulate = add_to_d_x});
}

void Linear::bias_backward(const Pass& pass, const Tensor& d_out, const Tensor& activated, float scale) const {
  pass.run(BiasBackward{.d_bias = pass.gradient(bias_), .d_out = d_out, .activated = activated, .scale = scale});
}

}  // namespace nmt
