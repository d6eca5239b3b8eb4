#include "model/layers/linear.h"

#include <cmath>

namespace nmt::model {
namespace {

std::vector<std::string> with_suffix(std::vector<std::string> names, const char* suffix) {
  for (std::string& name : names) name += suffix;
  return names;
}

}  // namespace

Linear::Linear(ParameterLayout& layout, const std::vector<std::string>& names, int64_t inputs, int64_t outputs_each,
               bool biased)
    : weight_(layout.add_matrices(with_suffix(names, ".weight"), outputs_each, inputs,
                                  {.spread = 1 / std::sqrt(static_cast<float>(inputs))})),
      bias_(biased ? layout.add_vectors(with_suffix(names, ".bias"), outputs_each, {}) : Param{}) {
  if (layout.adapts(names.front() + ".weight")) adapter_.emplace(layout, with_suffix(names, ".weight"), weight_);
}

Tensor Linear::forward(const Pass& pass, const Tensor& x, Finish finish) {
  const Tensor out = pass.take(x.rows, weight_.rows);
  op_ = {.out = out,
         .a = x,
         .b = pass.weight(weight_),
         .transpose_b = true,
         .bias = finish == Finish::none ? Tensor{} : pass.weight(bias_),
         .relu = finish == Finish::bias_relu,
         .packed_b = pass.packed(weight_),
         .a_holds = Operand::activations};
  // Dropout would outdate the mask.
  if (op_.relu && pass.gradients && pass.dropout.ffn == 0) {
    op_.relu_mask = pass.arena.take(DType::i32, out.rows, relu_mask_words(out.cols));
  }
  pass.run(op_);
  if (adapter_) adapter_->add_to(pass, out, x);
  return out;
}

void Linear::backward(const Pass& pass, const Tensor& d_x, const Tensor& d_out, bool add_to_d_x) const {
  if (weight_.frozen) {
    if (op_.bias && !bias_.frozen) pass.run(BiasBackward{pass.gradient(bias_), d_out});
  } else if (op_.bias) {
    pass.run(ProjectionBackward{.bias = {pass.gradient(bias_), d_out}, .weights = weight_gradient(pass, d_out)});
  } else {
    pass.run(weight_gradient(pass, d_out));
  }
  pass.run(input_gradient(pass, d_x, d_out, add_to_d_x));
  if (adapter_) adapter_->backward(pass, d_x, d_out);
}

void Linear::backward_with(const Pass& pass, const Linear& next, const Tensor& d_x, const Tensor& d_out,
                           float dropout) const {
  const Arena::Scope scope(pass.arena);
  const Tensor d_hidden = pass.take_like(op_.out);
  if (!next.weight_.frozen) pass.run(next.weight_gradient(pass, d_out));
  const Gemm incoming = next.input_gradient(pass, d_hidden, d_out);
  const BiasBackward through_relu{pass.gradient(bias_), d_hidden, op_.out, 1 / (1 - dropout)};
  if (weight_.frozen) {
    pass.run(incoming);
    pass.run(through_relu);
  } else {
    pass.run(ProjectionBackward{incoming, through_relu, weight_gradient(pass, d_hidden), op_.relu_mask});
  }
  pass.run(input_gradient(pass, d_x, d_hidden));
}

Gemm Linear::weight_gradient(const Pass& pass, const Tensor& d_out) const {
  return {.out = pass.gradient(weight_),
          .a = d_out,
          .b = op_.a,
          .transpose_a = true,
          .accumulate = true,
          .a_holds = Operand::gradients};
}

Gemm Linear::input_gradient(const Pass& pass, const Tensor& d_x, const Tensor& d_out, bool accumulate) const {
  return {.out = d_x,
          .a = d_out,
          .b = pass.weight(weight_),
          .accumulate = accumulate,
          .packed_b = pass.packed(weight_),
          .a_holds = Operand::gradients};
}

}  // namespace nmt::model
