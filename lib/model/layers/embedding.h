// The embedding, which turns ids into vectors, and the output layer, which turns the decoder's result into logits and a
// loss. In most models they are one table.
#pragma once

#include <optional>

#include "model/model.h"

namespace nmt::model {

class Embedding {
 public:
  // It is the layout's input stage, so it is made before any other stage begins. A table for the source is the next.
  Embedding(ParameterLayout& layout, const ModelConfig& config);
  // Adds what the output layer has of its own, as a stage after the decoder's. Returns that stage, if there is one.
  std::optional<int> add_output_layer(ParameterLayout& layout);

  const std::optional<int>& source_stage() const { return source_stage_; }

  // Makes the constants. Without this call, no sinusoidal positions are added.
  void place(Device& device, int64_t positions);

  // Returns dropout(scale table[id] + position).
  Tensor forward(const Pass& pass, const Tokens& tokens) const;
  void backward(const Pass& pass, const Tokens& tokens, const Tensor& d_out) const;

  // Adds up the loss of predicting the labels from `x`, a few rows at a time, so that all logits never exist at once.
  // If the pass has gradients, it does the backward step too, and returns the gradient of `x`.
  Tensor loss(const Pass& pass, const Tensor& x, const PackedBatch& batch, const Objective& objective) const;

  // In fp32. The last two are as in Frontier.
  Tensor logits(const Pass& pass, const Tensor& x, bool only_likely,
                std::span<const std::array<int32_t, 2>> wanted) const;

 private:
  // What a loss multiplies by, and where it adds the gradients. Those are absent if they are not wanted.
  struct Projection {
    Tensor table, bias, d_table, d_bias;
    PackedMatrix* packed = nullptr;
    int64_t skipped = 0;  // leading rows of `table`, and columns of `bias`, that are not in the softmax
  };

  const Param& table_for(const Tokens& tokens) const { return tokens.is_target() ? table_ : source_table_; }
  Projection whole_projection(const Pass& pass, DType logit_type) const;
  // Gathers the sample's rows, with room for their gradients, which scatter() then adds to the parameters'.
  Projection gather(const Pass& pass, const SampledRows& sample) const;
  void scatter(const Pass& pass, const SampledRows& sample, const Projection& gathered) const;

  // The part of a table that is in the softmax.
  Tensor predicted(const Tensor& table) const { return table.row_range(first_output_, table.rows - first_output_); }
  Tensor predicted_column(const Tensor& bias) const { return predicted(bias.view(0, bias.cols, 1)); }

  Conventions conventions_;
  int64_t first_output_;
  Param table_, source_table_, output_, output_bias_;
  std::optional<int> source_stage_;
  float scale_;
  DeviceBuffer positions_;
  DeviceBuffer logit_bias_;  // fp32: the output bias, and far below all logits for an id that the model lacks
};

}  // namespace nmt::model
