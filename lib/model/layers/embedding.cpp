#include "model/layers/embedding.h"

#include <cmath>

#include "model/layers/positions.h"

namespace nmt::model {
namespace {

// The two sides have different row keys, so they can share a dropout site.
Dropout input_dropout(const Pass& pass, const Tokens& tokens) {
  return {tokens.is_target() ? pass.dropout.target_embedding : pass.dropout.source_embedding, 0, tokens.dropout_keys};
}

Tensor take_logits(const Pass& pass, DType type, int64_t rows, int64_t cols) {
  return pass.arena.take(type, rows, round_up(cols, pass.device.traits().row_alignment)).col_range(0, cols);
}

// A variance of 1 / width makes the inputs as large as the sinusoids. With none beside them, smaller ones learn faster.
Init table_init(int64_t width, const Conventions& conventions) {
  return {.spread =
              (conventions.positions == Positions::relative ? 0.4F : 1) * std::sqrt(3 / static_cast<float>(width))};
}

}  // namespace

Embedding::Embedding(ParameterLayout& layout, const ModelConfig& config)
    : conventions_(config.conventions),
      first_output_(config.first_output()),
      table_(layout.add_embedding("model.shared.weight", config.vocabulary, config.width,
                                  table_init(config.width, conventions_), Multiplied::as_one)),
      source_table_(table_),
      output_(table_),
      scale_(conventions_.scaled_embedding ? std::sqrt(static_cast<float>(config.width)) : 1) {
  if (conventions_.tied_source) return;
  source_stage_ = layout.begin_stage();
  source_table_ = layout.add_embedding("model.source.weight", table_.rows, table_.cols,
                                       table_init(table_.cols, conventions_), Multiplied::as_one);
}

std::optional<int> Embedding::add_output_layer(ParameterLayout& layout) {
  if (conventions_.tied_output && !conventions_.output_bias) return std::nullopt;
  const int stage = layout.begin_stage();
  if (!conventions_.tied_output)
    output_ = layout.add_embedding("model.output.weight", table_.rows, table_.cols,
                                   table_init(table_.cols, conventions_), Multiplied::as_one);
  if (conventions_.output_bias) output_bias_ = layout.add_vectors({"model.output.bias"}, table_.rows, {});
  return stage;
}

void Embedding::place(Device& device, int64_t positions) {
  if (conventions_.positions != Positions::relative) {
    positions_ = device.buffer(DType::f32, positions, table_.cols);
    device.upload(positions_,
                  sinusoid_table(conventions_.first_position, positions, table_.cols, conventions_.positions).data());
  }
  if (!output_bias_ && first_output_ == 0) return;
  std::vector<float> bias(table_.rows);
  std::fill_n(bias.begin(), first_output_, -1e9F);
  logit_bias_ = device.buffer(DType::f32, 1, table_.rows);
  device.upload(logit_bias_, bias.data());
}

Tensor Embedding::forward(const Pass& pass, const Tokens& tokens) const {
  const Tensor out = pass.take(tokens.count(), table_.cols);
  pass.run(Embed{.out = out,
                 .table = pass.weight(table_for(tokens)),
                 .ids = tokens.ids,
                 .position_table = positions_,
                 .positions = tokens.positions,
                 .scale = scale_,
                 .dropout = input_dropout(pass, tokens),
                 .packed_table = pass.packed(table_for(tokens))});
  return out;
}

void Embedding::backward(const Pass& pass, const Tokens& tokens, const Tensor& d_out) const {
  const Param& table = table_for(tokens);
  if (table.frozen) return;
  pass.run(EmbedBackward{.d_table = pass.gradient(table),
                         .d_out = d_out,
                         .ids = tokens.ids,
                         .by_id = tokens.by_id,
                         .scale = scale_,
                         .dropout = input_dropout(pass, tokens)});
  // This also clears what the output layer has added, which comes earlier in a pass.
  if (conventions_.fixed_padding) pass.run(Zero{pass.gradient(table).row_range(hidden_word, 1)});
}

// A packed form cannot be cut. So that one serves both the loss and decoding, it has the rows outside the softmax too.
Embedding::Projection Embedding::whole_projection(const Pass& pass, DType logit_type) const {
  PackedMatrix* const packed = pass.packed(output_);
  const int64_t first = packed != nullptr ? 0 : first_output_;
  Projection whole{.table = pass.weight(output_).row_range(first, output_.rows - first),
                   .packed = packed,
                   .skipped = first_output_ - first};
  if (pass.gradients && !output_.frozen) whole.d_table = predicted(pass.gradient(output_));
  if (!output_bias_) return whole;
  // A copy, as a GPU needs it aligned.
  whole.bias = pass.arena.take(logit_type, 1, whole.table.rows);
  pass.run(Copy{whole.bias, pass.weight(output_bias_).col_range(first, whole.table.rows)});
  if (pass.gradients) whole.d_bias = pass.gradient(output_bias_).col_range(first_output_, output_.rows - first_output_);
  return whole;
}

Embedding::Projection Embedding::gather(const Pass& pass, const SampledRows& sample) const {
  const int64_t size = sample.rows.rows;
  const auto zeros = [&](int64_t rows, int64_t cols) {
    const Tensor taken = pass.arena.take(DType::f32, rows, cols);
    pass.run(Zero{taken});
    return taken;
  };
  Projection part{.table = pass.take(size, output_.cols), .bias = pass.take(1, size)};
  pass.run(Copy{.out = part.table, .in = predicted(pass.weight(output_)), .in_rows = sample.rows});
  if (pass.gradients && !output_.frozen) part.d_table = zeros(size, output_.cols);
  if (output_bias_) {
    pass.run(Embed{.out = part.bias.view(0, size, 1),
                   .table = predicted_column(pass.weight(output_bias_)),
                   .ids = sample.rows,
                   .position_table = sample.log_weights,
                   .positions = sample.in_order});
    if (pass.gradients) part.d_bias = zeros(1, size);
  } else {
    pass.run(Copy{part.bias, sample.log_weights.view(0, 1, size)});
  }
  return part;
}

void Embedding::scatter(const Pass& pass, const SampledRows& sample, const Projection& gathered) const {
  if (gathered.d_table)
    pass.run(EmbedBackward{predicted(pass.gradient(output_)), gathered.d_table, sample.rows, sample.in_order});
  if (gathered.d_bias) {
    pass.run(EmbedBackward{predicted_column(pass.gradient(output_bias_)), gathered.d_bias.view(0, sample.rows.rows, 1),
                           sample.rows, sample.in_order});
  }
}

Tensor Embedding::loss(const Pass& pass, const Tensor& x, const PackedBatch& batch, const Objective& objective) const {
  const ProfileRange range(pass.device, "output layer");
  const Tensor d_x = pass.gradients ? pass.take_like(x) : Tensor{};
  const Arena::Scope scope(pass.arena);
  // Scores are taken from fp32 logits, as in decoding.
  const DType logit_type = objective.token_nll ? DType::f32 : x.type;
  const bool is_sampled = static_cast<bool>(batch.sample.rows);
  const Projection projection = is_sampled ? gather(pass, batch.sample) : whole_projection(pass, logit_type);
  const auto& [table, bias, d_table, d_bias, packed, skipped] = projection;
  // A sample is packed anew for each multiplication, so it takes as few as the room for whole rows allows.
  const DeviceTraits& traits = pass.device.traits();
  const int64_t gain =
      std::max<int64_t>(predicted(pass.weight(output_)).rows / round_up(table.rows, traits.row_alignment), 1);
  const int64_t chunk = std::min(x.rows, traits.logit_rows * gain);
  const Tensor room = take_logits(pass, logit_type, chunk, table.rows);
  for (int64_t first = 0; first < x.rows; first += chunk) {
    const int64_t count = std::min(chunk, x.rows - first);
    const Tensor products = room.row_range(0, count), inputs = x.row_range(first, count);
    const Tensor logits = products.col_range(skipped, table.rows - skipped);
    pass.run(Gemm{.out = products,
                  .a = inputs,
                  .b = table,
                  .transpose_b = true,
                  .bias = bias,
                  .packed_b = packed,
                  .a_holds = Operand::output_states});
    pass.run(CrossEntropy{.logits = logits,
                          .targets = batch.labels.row_range(first, count),
                          .totals = objective.totals,
                          .state = objective.state,
                          .smoothing = objective.smoothing,
                          .weight = objective.weight,
                          .row_nll = objective.token_nll ? objective.token_nll.row_range(first, count) : Tensor{}});
    if (!pass.gradients) continue;
    pass.run(Gemm{.out = d_x.row_range(first, count),
                  .a = logits,
                  .b = table.row_range(skipped, logits.cols),
                  .packed_b = packed,
                  .a_holds = Operand::gradients});
    if (d_table) {
      pass.run(Gemm{.out = d_table,
                    .a = logits,
                    .b = inputs,
                    .transpose_a = true,
                    .accumulate = true,
                    .a_holds = Operand::gradients});
    }
    if (d_bias) pass.run(BiasBackward{d_bias, logits});
  }
  if (is_sampled) scatter(pass, batch.sample, projection);
  return d_x;
}

Tensor Embedding::logits(const Pass& pass, const Tensor& x, bool only_likely,
                         std::span<const std::array<int32_t, 2>> wanted) const {
  const Tensor out = take_logits(pass, DType::f32, x.rows, table_.rows);
  if (output_bias_) {
    const int64_t count = table_.rows - first_output_;
    pass.run(
        Copy{logit_bias_.col_range(first_output_, count), pass.weight(output_bias_).col_range(first_output_, count)});
  }
  pass.run(Gemm{.out = out,
                .a = x,
                .b = pass.weight(output_),
                .transpose_b = true,
                .bias = logit_bias_,
                .packed_b = pass.packed(output_),
                .a_holds = Operand::output_states,
                .only_largest = only_likely,
                .wanted = wanted});
  return out;
}

}  // namespace nmt::model
