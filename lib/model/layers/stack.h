// What the encoders and decoders of all models share: how they begin and end, and the names of their norms.
#pragma once

#include <optional>

#include "model/layers/embedding.h"
#include "model/layers/residual_norm.h"

namespace nmt::model {

// The start of the encoder or decoder: the embedding and, in a pre-norm model, the first norm.
class StackEntry {
 public:
  StackEntry(ParameterLayout& layout, const ModelConfig& config, const std::string& norm);

  Stream forward(const Pass& pass, const Embedding& embedding, const Tokens& tokens);
  void backward(const Pass& pass, const Embedding& embedding, const Tokens& tokens, const Stream& d) const;

 private:
  int stage_ = 0;
  std::optional<ResidualNorm> norm_;
};

// Nothing but its norm reads the top of a stack, so the carried gradient starts as 0.
Stream gradient_at_top(const Pass& pass, const Tensor& d_output);

// Names each norm of a stack in turn, as Hugging Face's M2M100 (pre-norm) and FSMT (post-norm) do.
class NormNames {
 public:
  NormNames(const std::string& stack, int layers, const std::vector<const char*>& kinds, NormPlace place);
  // For a sublayer that follows the layers.
  void add_last(const std::string& name) { names_.insert(names_.end() - 1, name); }
  const std::string& next() { return names_[next_++]; }

 private:
  std::vector<std::string> names_;
  size_t next_;
};

}  // namespace nmt::model
