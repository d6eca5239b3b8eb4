#include "model/lstm/lstm_layer.h"

#include <cmath>

namespace nmt::model {
namespace {

std::vector<std::string> direction_names(const std::string& layer, int directions, const char* part) {
  std::vector<std::string> names{layer + ".forward." + part, layer + ".backward." + part};
  names.resize(directions);
  return names;
}

}  // namespace

LstmState LstmState::take(const Pass& pass, int64_t rows, int64_t cols) {
  return {pass.take(rows, cols), pass.arena.take(DType::f32, rows, cols)};
}

LstmState LstmState::zeros(const Pass& pass, int64_t rows, int64_t cols) {
  const LstmState state = take(pass, rows, cols);
  pass.run(Zero{state.h});
  pass.run(Zero{state.c});
  return state;
}

void LstmState::copy(const Pass& pass, const Tensor& to_rows, const LstmState& from, const Tensor& from_rows) const {
  pass.run(Copy{h, from.h, to_rows, from_rows});
  pass.run(Copy{c, from.c, to_rows, from_rows});
}

LstmLayer::LstmLayer(ParameterLayout& layout, const ModelConfig& config, const std::string& layer,
                     const std::string& norm, int directions)
    : stage_(layout.begin_stage()),
      input_(layout, direction_names(layer, directions, "input"), config.width, 4 * int64_t{config.width}),
      hidden_(layout.add_matrices(direction_names(layer, directions, "hidden.weight"), 4 * int64_t{config.width},
                                  config.width, {.spread = 1 / std::sqrt(static_cast<float>(config.width))})),
      norm_(layout, norm, config, Param{}) {}

Tensor LstmLayer::side(const Tensor& both, int64_t direction) const {
  return both.col_range(direction * both.cols / directions(), both.cols / directions());
}

Tensor LstmLayer::hidden_of(const Tensor& both, int64_t direction) const {
  return both.row_range(direction * 4 * hidden_.cols, 4 * hidden_.cols);
}

// One product projects the inputs of all tokens. Only the recurrent product and the cell are left for each step.
Stream LstmLayer::forward(const Pass& pass, const Tokens& tokens, const TimeSteps& times, const Stream& x,
                          std::span<const LstmState> states) {
  pass.need(stage_);
  const int64_t width = hidden_.cols;
  gates_ = input_.forward(pass, x.input);
  old_h_ = pass.take(tokens.count(), directions() * width);
  old_c_ = pass.arena.take(DType::f32, tokens.count(), directions() * width);
  const Tensor out = pass.take_like(x.input), recurrent = pass.take(times.slots().rows, 4 * width);
  const uint64_t stamp = new_stamp();
  pass.device.run_apart(times.groups(), [&](OpQueue& queue, int group, int /*lane*/) {
    for (int64_t way = 0; way < directions(); ++way) {
      for (int64_t index = 0; index < times.steps(group); ++index) {
        const auto [first, rows] = times.step(group, index, static_cast<TimeSteps::Direction>(way));
        const auto [h, c] = states[way].row_range(first, rows.rows);
        const Tensor sums = recurrent.row_range(first, rows.rows);
        queue.run(Gemm{
            .out = sums, .a = h, .b = hidden_of(pass.weight(hidden_), way), .transpose_b = true, .b_stamp = stamp});
        queue.run(LstmCell{h, c, sums, rows, side(gates_, way), side(old_h_, way), side(old_c_, way), out, way > 0});
      }
    }
  });
  return norm_.forward(pass, tokens, x.residual, out);
}

// The steps turn the gates into their gradients. Those of the weights are then products over all tokens.
void LstmLayer::backward(const Pass& pass, const TimeSteps& times, const Stream& d,
                         std::span<const LstmState> d_states) const {
  const Arena::Scope scope(pass.arena);
  const Tensor d_recurrent = pass.take(times.slots().rows, 4 * hidden_.cols);
  norm_.backward(pass, d);
  const uint64_t stamp = new_stamp();
  pass.device.run_apart(times.groups(), [&](OpQueue& queue, int group, int /*lane*/) {
    for (int64_t way = 0; way < directions(); ++way) {
      for (int64_t index = times.steps(group) - 1; index >= 0; --index) {
        const auto [first, rows] = times.step(group, index, static_cast<TimeSteps::Direction>(way));
        const auto [d_h, d_c] = d_states[way].row_range(first, rows.rows);
        const Tensor d_sums = d_recurrent.row_range(first, rows.rows);
        queue.run(LstmCellBackward{d_h, d_c, d_sums, rows, side(gates_, way), side(old_c_, way), d.input});
        queue.run(Gemm{.out = d_h, .a = d_sums, .b = hidden_of(pass.weight(hidden_), way), .b_stamp = stamp});
      }
    }
  });
  for (int64_t way = 0; way < directions(); ++way) {
    pass.run(Gemm{.out = hidden_of(pass.gradient(hidden_), way),
                  .a = side(gates_, way),
                  .b = side(old_h_, way),
                  .transpose_a = true,
                  .accumulate = true});
  }
  input_.backward(pass, d.input, gates_);
  pass.done(stage_);
}

Stream LstmLayer::step(const Pass& pass, const Stream& x, const LstmState& state) {
  const Tensor gates = input_.forward(pass, x.input), sums = pass.take_like(gates), out = pass.take_like(x.input);
  pass.run(
      Gemm{.out = sums, .a = state.h, .b = pass.weight(hidden_), .transpose_b = true, .b_stamp = pass.weights_stamp});
  pass.run(LstmCell{.h = state.h, .c = state.c, .recurrent = sums, .gates = gates, .out = out});
  return norm_.forward(pass, {}, x.residual, out);
}

}  // namespace nmt::model
