// The three sublayers of a Transformer, each with the junction that follows it. Each is one stage of the layout.
//
// A constructor takes the layer's name and the name of the junction's norm. backward() works in place: `d` comes as
// the gradients of forward()'s result, and leaves as those of its argument.
#pragma once

#include "model/config.h"
#include "model/junction.h"
#include "model/linear.h"

namespace nmt {

// The keys and values of the steps so far, for SelfAttention::step().
struct StepCache {
  Tensor projections;  // queries, keys and values, a row for each hypothesis of each step
  int64_t first_row;   // of this step
  Tensor history;      // as AttentionStep needs it
};

class SelfAttention {
 public:
  SelfAttention(ParameterLayout& layout, const ModelConfig& config, const std::string& layer, const std::string& norm);

  Stream forward(const Pass& pass, const Tokens& tokens, const Stream& x, bool causal);
  void backward(const Pass& pass, const Stream& d) const;
  Stream step(const Pass& pass, const Stream& x, const StepCache& cache);

 private:
  int stage_;
  Linear project_, merge_;
  Junction junction_;
  Attention op_;
};

class CrossAttention {
 public:
  CrossAttention(ParameterLayout& layout, const ModelConfig& config, const std::string& layer, const std::string& norm);

  // Projects the encoder's output to keys and values, for the forward() calls that follow.
  void read_source(const Pass& pass, const Tokens& source, const Tensor& encoded);
  Stream forward(const Pass& pass, const Tokens& tokens, const Stream& x);
  void backward(const Pass& pass, const Stream& d, const Tensor& d_encoded, bool add_to_d_encoded) const;

 private:
  int stage_;
  Linear query_, key_value_, merge_;
  Junction junction_;
  Attention op_;
};

class FeedForward {
 public:
  FeedForward(ParameterLayout& layout, const ModelConfig& config, const std::string& layer, const std::string& norm);

  Stream forward(const Pass& pass, const Tokens& tokens, const Stream& x);
  void backward(const Pass& pass, const Stream& d) const;

 private:
  int stage_;
  Linear expand_, contract_;
  Junction junction_;
};

}  // namespace nmt
