// Self-attention and cross-attention, each with the residual sum and norm that follow it. Each is one stage of the
// layout.
//
// A constructor takes the layer's name and the name of its norm. backward() works in place: `d` comes as
// the gradients of forward()'s result, and leaves as those of its argument.
#pragma once

#include "model/config.h"
#include "model/layers/linear.h"
#include "model/layers/positions.h"
#include "model/layers/residual_norm.h"
#include "model/steps/step_rows.h"

namespace nmt::model {

// The keys and values of the steps so far, for SelfAttention::step().
struct StepCache {
  Tensor keys_and_values;  // side by side, in any type
  Tensor places;           // a list of the rows that this step fills
  Tensor history;          // as AttentionStep needs it
  Tensor bias;             // on the scores, if the model has one
};

class SelfAttention {
 public:
  SelfAttention(ParameterLayout& layout, const ModelConfig& config, const std::string& layer, const std::string& norm);

  Stream forward(const Pass& pass, const Tokens& tokens, const Stream& x, bool causal, const ScoreBias& bias);
  void backward(const Pass& pass, const Stream& d) const;
  Stream step(const Pass& pass, const Tokens& tokens, const Stream& x, const StepCache& cache);

 private:
  int stage_;
  Linear project_, merge_;
  ResidualNorm norm_;
  Attention op_;
  Tensor d_bias_;
};

class CrossAttention {
 public:
  CrossAttention(ParameterLayout& layout, const ModelConfig& config, const std::string& layer, const std::string& norm);

  // Projects the encoder's output to keys and values, for the forward() calls that follow.
  void read_source(const Pass& pass, const Tokens& source, const Tensor& encoded);
  Stream forward(const Pass& pass, const Tokens& tokens, const Stream& x);
  void backward(const Pass& pass, const Stream& d, const Tensor& d_encoded, bool add_to_d_encoded) const;

  // For decoding, the keys and values go side by side to the listed rows of a tensor that the caller keeps.
  void store_source(const Pass& pass, const Tensor& encoded, const Tensor& keys_and_values, const Tensor& places);
  Stream step(const Pass& pass, const StepTokens& tokens, const Stream& x, const Tensor& keys_and_values);

 private:
  void use_source(const Tensor& keys_and_values, int32_t longest);

  int stage_;
  Linear query_, key_value_, merge_;
  ResidualNorm norm_;
  Attention op_;
};

}  // namespace nmt::model
