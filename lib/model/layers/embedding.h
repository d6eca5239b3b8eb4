// The tied embedding: one table that turns ids into vectors, and the decoder's output into logits and a loss.
#pragma once

#include "model/model.h"

namespace nmt::model {

class Embedding {
 public:
  // It is the layout's input stage, so it is made before any other stage begins.
  Embedding(ParameterLayout& layout, int64_t vocabulary, int64_t width);

  // Makes the table of sinusoidal positions. Without this call, none are added.
  void place(Device& device, int64_t positions);

  // Returns dropout(sqrt(width) table[id] + position).
  Tensor forward(const Pass& pass, const Tokens& tokens) const;
  void backward(const Pass& pass, const Tokens& tokens, const Tensor& d_out) const;

  // Adds up the loss of predicting `labels` from `x`, a few rows at a time, so that all logits never exist at once.
  // If the pass has gradients, it does the backward step too, and returns the gradient of `x`.
  Tensor loss(const Pass& pass, const Tensor& x, const Tensor& labels, const Objective& objective) const;

  // In fp32.
  Tensor logits(const Pass& pass, const Tensor& x) const;

 private:
  Tensor take_logits(const Pass& pass, DType type, int64_t rows) const;

  Param table_;
  float scale_;
  DeviceBuffer positions_;
};

}  // namespace nmt::model
