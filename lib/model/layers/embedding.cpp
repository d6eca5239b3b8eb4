#include "model/layers/embedding.h"

#include <cmath>

#include "model/layers/positions.h"

namespace nmt::model {
namespace {

// The two sides have different row keys, so they can share a dropout site.
Dropout input_dropout(const Pass& pass, const Tokens& tokens) {
  return {pass.dropout.residual, 0, tokens.dropout_keys};
}

}  // namespace

Embedding::Embedding(ParameterLayout& layout, int64_t vocabulary, int64_t width)
    : table_(layout.add_embedding("model.shared.weight", vocabulary, width,
                                  {.spread = std::sqrt(3 / static_cast<float>(width))})),  // variance 1 / width
      scale_(std::sqrt(static_cast<float>(width))) {}

// The first token counts as 2, as in fairseq.
void Embedding::place(Device& device, int64_t positions) {
  const std::vector<float> values = sinusoid_table(2, positions, table_.cols);
  positions_ = device.buffer(DType::f32, positions, table_.cols);
  device.upload(positions_, values.data());
}

Tensor Embedding::forward(const Pass& pass, const Tokens& tokens) const {
  const Tensor out = pass.take(tokens.count(), table_.cols);
  pass.run(Embed{.out = out,
                 .table = pass.weight(table_),
                 .ids = tokens.ids,
                 .position_table = positions_,
                 .positions = tokens.positions,
                 .scale = scale_,
                 .dropout = input_dropout(pass, tokens)});
  return out;
}

void Embedding::backward(const Pass& pass, const Tokens& tokens, const Tensor& d_out) const {
  pass.run(EmbedBackward{.d_table = pass.gradient(table_),
                         .d_out = d_out,
                         .ids = tokens.ids,
                         .by_id = tokens.by_id,
                         .scale = scale_,
                         .dropout = input_dropout(pass, tokens)});
}

Tensor Embedding::loss(const Pass& pass, const Tensor& x, const Tensor& labels, const Objective& objective) const {
  const ProfileRange range(pass.device, "output layer");
  const Tensor table = pass.weight(table_), d_x = pass.gradients ? pass.take_like(x) : Tensor{};
  const Arena::Scope scope(pass.arena);
  const int64_t chunk = std::min(x.rows, pass.device.traits().logit_rows);
  const Tensor room = take_logits(pass, x.type, chunk);
  const uint64_t stamp = chunk < x.rows ? new_stamp() : 0;
  for (int64_t first = 0; first < x.rows; first += chunk) {
    const int64_t count = std::min(chunk, x.rows - first);
    const Tensor logits = room.row_range(0, count), inputs = x.row_range(first, count);
    pass.run(Gemm{.out = logits, .a = inputs, .b = table, .transpose_b = true, .b_stamp = stamp});
    pass.run(CrossEntropy{.logits = logits,
                          .targets = labels.row_range(first, count),
                          .totals = objective.totals,
                          .state = objective.state,
                          .smoothing = objective.smoothing,
                          .weight = objective.weight});
    if (!pass.gradients) continue;
    pass.run(Gemm{.out = d_x.row_range(first, count), .a = logits, .b = table, .b_stamp = stamp});
    pass.run(Gemm{.out = pass.gradient(table_), .a = logits, .b = inputs, .transpose_a = true, .accumulate = true});
  }
  return d_x;
}

Tensor Embedding::logits(const Pass& pass, const Tensor& x) const {
  const Tensor out = take_logits(pass, DType::f32, x.rows);
  pass.run(Gemm{.out = out, .a = x, .b = pass.weight(table_), .transpose_b = true, .b_stamp = pass.weights_stamp});
  return out;
}

Tensor Embedding::take_logits(const Pass& pass, DType type, int64_t rows) const {
  return pass.arena.take(type, rows, round_up(table_.rows, pass.device.traits().row_alignment))
      .col_range(0, table_.rows);
}

}  // namespace nmt::model
