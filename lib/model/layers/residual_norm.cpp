#include "model/layers/residual_norm.h"

namespace nmt::model {

ResidualNorm::ResidualNorm(ParameterLayout& layout, const std::string& norm_name, const ModelConfig& config,
                           const Param& bias)
    : bias_(bias),
      gain_(layout.add_vectors({norm_name + ".weight"}, config.width, {.centre = 1})),
      pre_norm_(config.norm == NormPlace::pre),
      centred_(config.conventions.norm_kind == NormKind::layer),
      epsilon_(config.conventions.norm_epsilon) {
  if (centred_) shift_ = layout.add_vectors({norm_name + ".bias"}, config.width, {});
}

Stream ResidualNorm::forward(const Pass& pass, const Tokens& tokens, const Stream& x, const Tensor& branch) {
  const bool in_place = x.input && !pass.gradients;
  op_ = {.sum = in_place && pre_norm_ ? x.residual : branch,
         .normed = in_place ? x.input : pass.take_like(branch),
         .statistics = pass.arena.take(DType::f32, branch.rows, 2),
         .branch = branch,
         .bias = pass.weight(bias_),
         .residual = x.residual,
         .gain = pass.weight(gain_),
         .shift = pass.weight(shift_),
         .dropout = {x.residual ? pass.dropout.residual : 0, dropout_site(gain_), tokens.dropout_keys},
         .centred = centred_,
         .epsilon = epsilon_};
  pass.run(op_);
  return {pre_norm_ ? op_.sum : op_.normed, op_.normed};
}

void ResidualNorm::backward(const Pass& pass, const Stream& d) const {
  pass.run(AddNormBackward{.d_normed = d.input,
                           .d_carried = d.residual,
                           .carried_is_normed = !pre_norm_,
                           .d_gain = pass.gradient(gain_),
                           .d_shift = pass.gradient(shift_),
                           .d_bias = pass.gradient(bias_),
                           .sum = op_.sum,
                           .statistics = op_.statistics,
                           .gain = op_.gain,
                           .dropout = op_.dropout,
                           .centred = centred_});
}

}  // namespace nmt::model
