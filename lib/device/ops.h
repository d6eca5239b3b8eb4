// Every operation that a device performs, as plain data: its operands, and in a comment its formula.
//
// Operands without a stated type share one type: fp32, bf16 or fp16. Arithmetic is fp32, and rounds once, on storing.
// Any operand may have a stride and any alignment of its type, unless it is called dense. A list of indices or keys
// is one dense i32 column. No tensor is empty. A result depends on its operands alone, never on timing.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <variant>

#include "device/draw_rules.h"
#include "device/scalar_rules.h"
#include "device/tensor.h"
#include "device/timetable.h"

namespace nmt::device {

// drop(x) = x / (1 - rate) where scalar_rules.h keeps the element, else 0. With rate 0, `row_keys` may be absent.
struct Dropout {
  float rate = 0;
  uint32_t site = 0;
  Tensor row_keys;
};

// out = 0. Dense, of any type.
struct Zero {
  Tensor out;
};

// out[out_rows[i]] = in[in_rows[i]], between any two number types. An absent list stands for 0, 1, 2, ...
// No row is written twice.
struct Copy {
  Tensor out, in;
  Tensor out_rows, in_rows;
};

// out = the sum of the rows of `parts`, first to last. `out` is one row. Any two number types.
struct SumRows {
  Tensor out, parts;
};

// A row of values in 8 bits is an fp32 step for each block of them, and then a signed byte for each, in whole words.
constexpr int64_t quantized_block = 128;
NMT_ANY_DEVICE constexpr int64_t quantized_blocks(int64_t cols) {
  return (cols + quantized_block - 1) / quantized_block;
}
NMT_ANY_DEVICE constexpr int64_t quantized_words(int64_t cols) { return quantized_blocks(cols) + (cols + 3) / 4; }

// With x = in[in_rows[i]] - base[rows[i]] + error[rows[i]], and for each block step = max |x| / 127:
//   bytes = x / step, rounded to the nearest;  error[rows[i]] = x - step bytes
// A block that is not all finite gets the step NaN, and the error 0. `out` is one i32 row, with all these end to end.
// `in` and `error` are fp32. `base`, `error` and the lists may be absent, and `in_rows` is if `rows` is.
struct Quantize {
  Tensor out, in, in_rows;
  Tensor base, error, rows;
};

// out[out_rows[i]] = the sum over the rows of `parts`, first to last, of step bytes; or out[out_rows[i]] += that.
// Each row of `parts` is the `out` of a Quantize.
struct Dequantize {
  Tensor out, out_rows, parts;
  bool accumulate = false;
};

// What the `a` of a Gemm holds. In int8, that says how it may be rounded.
enum class Operand : uint8_t {
  other,          // not to 8 bits
  activations,    // to the nearest step
  output_states,  // likewise, but for its few outliers: the input of the output layer
  gradients,      // up or down at random, so that small values count on average
  directions,     // as activations, but with all of the 8 bits, or more: Muon's matrices, whose errors grow
  polynomials,    // likewise, but for the diagonal of `a` or `b` if it is square. Only for a plain out = a b
};

struct PackedMatrix;

// out = relu?(op(a) op(b) + bias), or out += op(a) op(b). `out` has the type of `a`, or is fp32.
// `bias` has the type of `out`. Only an `out` of the type of `a` takes ReLU. With a bias or ReLU it does not
// accumulate, and with `transpose_a` it is fp32.
struct Gemm {
  Tensor out, a, b;
  bool transpose_a = false, transpose_b = false, accumulate = false;
  Tensor bias;
  bool relu = false;
  // With `relu`, optional room for the device's own notes on which outputs are positive, for ProjectionBackward.
  // They may count a sum of exactly 0 as positive. And a device's ReLU may turn NaN into 0.
  Tensor relu_mask;  // dense i32 [rows, relu_mask_words(cols)]
  // Optional: where the owner of `b` keeps its packed forms. A device that multiplies integers reads the one that it
  // needs in place of `b`, and first makes it if it is not current. If it is, `b` may be absent.
  PackedMatrix* packed_b = nullptr;
  Operand a_holds = Operand::other;
  // For logits. A device may estimate which values of a row are large, and set the others far too low. It does compute
  // so many of the first columns, and at least so many of those that seem largest. Column 0, the padding, then stands
  // for all that were left out: it has their estimated mass, so that a softmax still gives true probabilities.
  bool only_largest = false;
  std::span<const std::array<int32_t, 2>> wanted;  // rows and columns that it computes as well; in the host's memory
  static constexpr int pinned_columns = 8, largest_columns = 16;
};

constexpr int64_t relu_mask_words(int64_t cols) { return 4 * divide_up(cols, 128); }

// `count` Gemms with no bias or ReLU, which differ only in where their operands are: so many elements after the last's.
struct GemmBatch {
  Gemm first;
  int32_t count = 1;
  int64_t out_step = 0, a_step = 0, b_step = 0;

  Gemm at(int32_t index) const {
    Gemm op = first;
    op.out.data = op.out.col_range(index * out_step, 0).data;
    op.a.data = op.a.col_range(index * a_step, 0).data;
    op.b.data = op.b.col_range(index * b_step, 0).data;
    return op;
  }
};

// out[i] = drop(scale table[ids[i]] + position_table[positions[i]]). `position_table` is fp32, and may be absent.
struct Embed {
  Tensor out, table, ids;
  Tensor position_table, positions;
  float scale = 1;
  Dropout dropout;
  const PackedMatrix* packed_table = nullptr;  // if `table` is absent, its bytes are read
};

// d_table[ids[i]] += scale drop(d_out[i]). `d_table` is fp32. `by_id` lists the rows i in order of (ids[i], i).
struct EmbedBackward {
  Tensor d_table, d_out, ids, by_id;
  float scale = 1;
  Dropout dropout;
};

// sum = residual + drop(branch + bias); normed = gain (sum - mean) / deviation + shift, from the rounded sum.
// `residual`, `bias` and `shift` may be absent, and `sum` may be `branch`. Without a backward pass, `sum` or `normed`
// may be `residual`. Unless `centred`, the mean counts as 0, which makes it an RMS norm. `statistics` is fp32 [rows,
// 2]: the mean, and 1 / sqrt(variance + epsilon).
struct AddNorm {
  Tensor sum, normed, statistics;
  Tensor branch, bias, residual, gain, shift;
  Dropout dropout;
  bool centred = true;
  float epsilon = 1e-5F;
};

// On entry `d_normed` is the gradient of `normed`, and `d_carried` is a further gradient: of `sum`, or with
// `carried_is_normed` of `normed`. On exit `d_carried` is the gradient of `residual`, and `d_normed` that of `branch`.
// Adds to the fp32 vectors `d_gain` and, if present, `d_shift` and `d_bias`.
struct AddNormBackward {
  Tensor d_normed, d_carried;
  bool carried_is_normed = false;
  Tensor d_gain, d_shift, d_bias;
  Tensor sum, statistics, gain;
  Dropout dropout;
  bool centred = true;
};

// values = scale drop(values).
struct ApplyDropout {
  Tensor values;
  Dropout dropout;
  float scale = 1;
};

// out = drop(f(in)). If `in` is twice as wide as `out`, its halves are a gate and a value: out = drop(f(gate) value).
struct Activate {
  Tensor out, in;
  Activation function = Activation::relu;
  Dropout dropout;
};

// Replaces `forward.in` by its gradient. `forward.out` is not read.
struct ActivateBackward {
  Activate forward;
  Tensor d_out;
};

// If `activated` is present, first d_out = activated > 0 ? scale d_out : 0, which undoes ReLU and dropout at once.
// Then the fp32 vector d_bias, if present, += the sum of the rows of d_out.
struct BiasBackward {
  Tensor d_bias, d_out, activated;
  float scale = 1;
};

// Runs `incoming` (unless its `out` is absent), `bias` and `weights` in turn. They are one op because a GPU can do the
// second inside the two products. `bias.d_out` is `incoming.out`, which is set, not added to, and also `weights.a`,
// which is transposed. `relu_mask`, if present, was given to the Gemm that made `bias.activated`, unchanged since.
struct ProjectionBackward {
  Gemm incoming;
  BiasBackward bias;
  Gemm weights;
  Tensor relu_mask;
};

// The rows of one sentence: a row of Attention::spans. Both counts are at least 1.
struct AttentionSpan {
  int32_t first_query, queries, first_key, keys;
};

// What turns the products of queries and keys into scores: q k' / sqrt(head width), or without `scaled` q k', plus
// bias[bias_row(key - query, bias.rows)][head]. `bias` is dense fp32 with an odd number of rows, or absent.
struct Scoring {
  bool scaled = true;
  Tensor bias;
};

// For each span and head: out = drop(softmax(scores)) v. With `causal`, query i sees keys 0 to i.
// `log_sums` is fp32 [queries, heads]: the log of each softmax's denominator. The dropout keys are the queries'.
struct Attention {
  Tensor out, log_sums;
  Tensor q, k, v;
  Tensor spans;  // dense i32 [sentences, 4]
  int32_t heads = 1;
  int32_t most_queries = 0, most_keys = 0;  // no span has more
  bool causal = false;
  Dropout dropout;
  Scoring scoring;
};

// Sets d_q, d_k and d_v. `forward` is the op as it was run; its spans cover each query and key row once.
// Adds to `d_bias`, if that is present: the gradient of the scores' bias, and laid out like it.
struct AttentionBackward {
  Attention forward;
  Tensor d_q, d_k, d_v, d_out;
  Tensor d_bias;
};

// Attention of one query a row, for decoding: row i attends to the rows history[i][0 to positions[i]] of k and v.
// The query stands at the place of the last of them.
struct AttentionStep {
  Tensor out, q, k, v;
  Tensor history;  // i32 [rows, more than any position]
  Tensor positions;
  int32_t heads = 1;
  Scoring scoring;
};

// One time step of an LSTM, for the sentences that are still running. Sentence s has row s of `h`, `c` and
// `recurrent`, and row rows[s] of the other tensors; an absent list stands for 0, 1, 2, ...
// With (i, f, g, o) = gates + recurrent, four blocks of columns, g through tanh and the others through the sigmoid:
//   gates = (i, f, g, o);  old_h = h;  old_c = c;  c = f c + i g;  h = o tanh(c);  out = h, or out += h
// `c` and `old_c` are fp32. `old_h` and `old_c` may both be absent.
struct LstmCell {
  Tensor h, c, recurrent;
  Tensor rows;
  Tensor gates, old_h, old_c, out;
  bool accumulate = false;
};

// Takes the gradients of the h, c and out that an LstmCell made, laid out as those were, and its `gates` and `old_c`.
// Sets `d_c` to the gradient of the old c, and both `gates` and `d_recurrent` to that of gates + recurrent.
struct LstmCellBackward {
  Tensor d_h, d_c, d_recurrent;
  Tensor rows;
  Tensor gates, old_c, d_out;
};

// An LSTM layer of n units in one direction or both. The directions lie side by side in the tensors of tokens.
struct Recurrence {
  const Timetable* times = nullptr;
  int32_t directions = 1;
  Tensor weights;                  // [directions x 4n, n]
  Tensor gates, old_c;             // as LstmCell has them
  Tensor room;                     // dense [directions x at least the slots, 4n]
  PackedMatrix* packed = nullptr;  // one for each direction, as Gemm::packed_b

  Tensor weights_of(int direction) const {
    return weights ? weights.row_range(direction * 4 * weights.cols, 4 * weights.cols) : Tensor{};
  }
  Tensor side(const Tensor& both, int direction) const {
    return both.col_range(direction * both.cols / directions, both.cols / directions);
  }
  double flops() const { return 2 * static_cast<double>(gates.size() * weights.cols); }
};

// For each direction and step: recurrent = h weights', and then LstmCell. `h` and `c` have a row for each slot; they
// come as the first states and leave as the last. The dense `out` is set to the sum over the directions.
struct LstmSteps {
  Recurrence layer;
  Tensor h[2], c[2];
  Tensor old_h, out;
  Tensor out_room;  // dense [2 x tokens, n]; absent with one direction
};

// The reverse: LstmCellBackward, and then d_h = d_recurrent weights. `d_h` and `d_c` come as the gradients of the last
// states and leave as those of the first.
struct LstmStepsBackward {
  Recurrence layer;
  Tensor d_h[2], d_c[2];
  Tensor d_out;
};

// The simpler simple recurrent unit of Kim et al. 2019. With (z, g) the halves of a row of `projected`, and c' the
// cell of the token before: f = sigmoid(g + bias);  cells = f c' + (1 - f) z;  out = relu(cells)
// A sentence is the queries of one of `spans`, and starts from c' = 0. Without `spans`, each row is one step of
// decoding: c' = earlier[earlier_rows[i]], or 0 if that index is negative. `cells` and `earlier` are fp32, and apart.
struct Ssru {
  Tensor out, cells, projected, bias;
  Tensor spans;  // as in Attention
  Tensor earlier, earlier_rows;
};

// Replaces `forward.projected` by its gradient. `forward` has spans that cover each row, and its `out` is not read.
struct SsruBackward {
  Ssru forward;
  Tensor d_out;
};

// With p = softmax(logits[i]): nll = -log p[targets[i]], and loss = (1 - smoothing) nll - smoothing mean(log p).
// Adds the sums of loss and nll to `totals`, fp32 [1, 2]. If `state` (a StepState) is present, replaces the logits by
// their gradient, times `weight` and the loss scale.
// A row whose target is negative has no loss, and a gradient of 0.
struct CrossEntropy {
  Tensor logits, targets, totals, state;
  float smoothing = 0, weight = 1;
  Tensor row_nll;  // optional, fp32 [rows, 1]: set to each row's own nll
};

// out = weight softmax(logits), or out += that, row by row. Both are fp32, and `out` may be `logits` itself.
struct Softmax {
  Tensor out, logits;
  float weight = 1;
  bool accumulate = false;
};

// The k best ways to extend each group of rows by an id from `first_id` up. A way's total is its row's score plus its
// log-probability, added in double. The best comes first; among equals the first row, the larger value, the lowest id.
// If a group has fewer than k ways that are numbers, the other places get the id -1.
struct TopK {
  Tensor log_probs, ids;  // fp32 and i32 [groups, k]
  Tensor parents;         // optional, i32 [groups, k]: the rows
  Tensor pinned;          // fp32 [rows, 1]: set to each row's log-probability of `pinned_id`
  Tensor values;          // fp32 logits, or with `probabilities` those, which count as at least FLT_MIN
  bool probabilities = false;
  int32_t pinned_id = 0, first_id = 0;
  Tensor room;    // dense i32 [rows, top_k_room_words(values.cols)]
  Tensor groups;  // a list of each group's first row, and the end of the last; if absent, each row is a group
  Tensor scores;  // dense i32 [rows, 2], which holds a double for each row; if absent, 0
};

constexpr int64_t top_k_room_words(int64_t cols) { return 4 + 2 * ((cols + 255) / 256); }

// Draws an id for each row by draw_rules.h, with a chance in proportion to its probability to the power 1 /
// temperature, and gives its plain log-probability. `values` are the probabilities of all ids, of which those below
// `first_id` are left out, but for `end_id`. Or, with `ranked_ids`, they are the log-probabilities of `end_id` and then
// of those ids.
struct Draw {
  Tensor ids, log_probs;  // i32 and fp32 [rows, 1]
  Tensor values, ranked_ids;
  Tensor turns;  // dense i32, which holds a DrawTurn in each row
  double temperature = 1;
  int32_t end_id = 0, first_id = 0, top_k = 0;
};

// total[i] = the sum of the squares of row i of `values`. Both are fp32, and `total` is dense.
struct SumSquares {
  Tensor total, values;
};

// Runs judge_update() on `state` (a StepState). `totals` is fp32 [ranks, 2]: squared norm and loss, added in order.
struct JudgeUpdate {
  Tensor state, totals;
  StepRules rules;
};

// Some runs of the elements of a row. An op that is given them touches no others, so one launch can serve many tensors.
struct Runs {
  Tensor list;  // dense i32 [runs, 2]: the first element and the length; if absent, the whole row is one run
  int64_t longest = 0;
};

// Unless state.skip, with g = state.gradient_factor gradient and t = state.adam_steps:
//   m = beta1 m + (1 - beta1) g;  v = beta2 v + (1 - beta2) g^2
//   master -= rate ((m / (1 - beta1^t)) / (sqrt(v / (1 - beta2^t)) + epsilon) + decay master);  weights = master
// All are one row, and fp32 but for `weights`.
struct AdamW {
  Tensor weights, master, m, v, gradient, state;
  float rate = 0, beta1 = 0, beta2 = 0, epsilon = 0, decay = 0;
  Runs runs;
};

// With g = state.gradient_factor gradient: m = beta m + g;  out = g + beta m. With state.skip, only out = 0.
// `m` and `gradient` are one fp32 row. `out` has a row for each run.
struct Momentum {
  Tensor out, m, gradient, state;
  float beta = 0;
  Runs runs;
};

// out = (of_a a + of_b b + diagonal I) (squares[i] + 1e-30)^power, for square matrices i = 0, 1, ..., one below the
// other. `a` and the dense `squares` are fp32. `b` and `squares` may be absent, and then drop out. `out` may be `b`.
struct Blend {
  Tensor out, a, b, squares;
  float of_a = 1, of_b = 0, diagonal = 0, power = 0;
};

// Unless state.skip: master = kept master - rate direction;  weights = master. Those two are one row, and `master` is
// fp32. `direction` has a row for each run.
struct Descend {
  Tensor weights, master, direction, state;
  float rate = 0, kept = 1;
  Runs runs;
};

// out = scale (a - b). All are one row, and fp32 but for `a`.
struct Difference {
  Tensor out, a, b;
  float scale = 1;
};

using Op = std::variant<Zero, Copy, SumRows, Gemm, Embed, EmbedBackward, AddNorm, AddNormBackward, ApplyDropout,
                        Activate, ActivateBackward, BiasBackward, ProjectionBackward, GemmBatch, Attention,
                        AttentionBackward, AttentionStep, LstmCell, LstmCellBackward, LstmSteps, LstmStepsBackward,
                        CrossEntropy, Softmax, TopK, Draw, SumSquares, JudgeUpdate, AdamW, Momentum, Blend, Descend,
                        Difference, Quantize, Dequantize, Ssru, SsruBackward>;

}  // namespace nmt::device
