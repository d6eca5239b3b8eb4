// What follows each sublayer of a Transformer, as one op: bias, dropout, the residual sum, and a norm.
#pragma once

#include <optional>
#include <string>

#include "model/config.h"
#include "model/packed_batch.h"
#include "model/pass.h"

namespace nmt::model {

// What flows from one sublayer to the next, or the gradients of that.
// In a pre-norm model `input` is the norm of `residual`; in a post-norm model they are one tensor.
struct Stream {
  Tensor residual;
  Tensor input;
};

// A pass with no gradients needs nothing of a sublayer once that is done. So the sublayer takes its tensors in this
// scope, and its result replaces its input. All sublayers then use the same memory, which tends to be in the cache.
inline std::optional<Arena::Scope> sublayer_scope(const Pass& pass) {
  if (pass.gradients) return std::nullopt;
  return std::optional<Arena::Scope>(std::in_place, pass.arena);
}

// Pre- and post-norm differ only in whether the sum or its norm is carried on, and in whose name the norm has:
// that of the next sublayer, or of the one before.
class ResidualNorm {
 public:
  // `bias` is that of the sublayer's last Linear. The one that opens a pre-norm stack has none, and only norms.
  ResidualNorm(ParameterLayout& layout, const std::string& norm_name, const ModelConfig& config, const Param& bias);

  // Overwrites `branch`, and in a pass with no gradients `x`, the sublayer's input. That is absent as a stack opens.
  Stream forward(const Pass& pass, const Tokens& tokens, const Stream& x, const Tensor& branch);
  // In place: `d` comes as the gradients of the result, and leaves as those of `residual` and `branch`.
  void backward(const Pass& pass, const Stream& d) const;

 private:
  Param bias_, gain_, shift_;
  bool pre_norm_, centred_;
  float epsilon_;
  AddNorm op_;
};

}  // namespace nmt::model
