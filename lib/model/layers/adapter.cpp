#include "model/layers/adapter.h"

#include <algorithm>
#include <cmath>

namespace nmt::model {

// `up` starts at zero, so that training starts from the model as it is.
Adapter::Adapter(ParameterLayout& layout, const std::vector<std::string>& names, const Param& weights)
    : down_(layout.add_factors({down_name(names.front())}, layout.adapter_rank(), weights.cols, Role::down,
                               {.spread = 1 / std::sqrt(static_cast<float>(weights.cols))})) {
  std::vector<std::string> up_names(names.size());
  std::ranges::transform(names, up_names.begin(), up_name);
  up_ = layout.add_factors(up_names, weights.rows / std::ssize(names), layout.adapter_rank(), Role::up, {});
}

void Adapter::add_to(const Pass& pass, const Tensor& out, const Tensor& x) {
  x_ = x;
  narrow_ = pass.take(x.rows, down_.rows);
  pass.run(Gemm{.out = narrow_, .a = x, .b = pass.weight(down_), .transpose_b = true});
  pass.run(Gemm{.out = out, .a = narrow_, .b = pass.weight(up_), .transpose_b = true, .accumulate = true});
}

void Adapter::backward(const Pass& pass, const Tensor& d_x, const Tensor& d_out) const {
  const Arena::Scope scope(pass.arena);
  const Tensor d_narrow = pass.take_like(narrow_);
  pass.run(Gemm{.out = d_narrow, .a = d_out, .b = pass.weight(up_)});
  pass.run(Gemm{.out = pass.gradient(up_), .a = d_out, .b = narrow_, .transpose_a = true, .accumulate = true});
  pass.run(Gemm{.out = pass.gradient(down_), .a = d_narrow, .b = x_, .transpose_a = true, .accumulate = true});
  pass.run(Gemm{.out = d_x, .a = d_narrow, .b = pass.weight(down_), .accumulate = true});
}

}  // namespace nmt::model
