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

std::vector<LstmState> LstmState::zeros(const Pass& pass, const TimeSteps& times, int64_t cells, int64_t cols) {
  const LstmState all = take(pass, cells * times.slot_room(), cols);
  pass.run(Zero{all.h});
  pass.run(Zero{all.c});
  std::vector<LstmState> states(cells);
  for (int64_t i = 0; i < cells; ++i) states[i] = all.row_range(i * times.slot_room(), times.slots().rows);
  return states;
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
                                  config.width, {.spread = 1 / std::sqrt(static_cast<float>(config.width))},
                                  Multiplied::apart)),
      norm_(layout, norm, config, Param{}) {}

Recurrence LstmLayer::recurrence(const Pass& pass, const TimeSteps& times) const {
  return {&times,
          directions(),
          pass.weight(hidden_),
          gates_,
          old_c_,
          pass.take(directions() * times.slot_room(), 4 * hidden_.cols),
          pass.packed(hidden_)};
}

// One GEMM projects the inputs of all tokens. Only the recurrent GEMM and the cell are left for each step.
Stream LstmLayer::forward(const Pass& pass, const Tokens& tokens, const TimeSteps& times, const Stream& x,
                          std::span<const LstmState> states) {
  pass.need(stage_);
  const int64_t width = hidden_.cols;
  gates_ = input_.forward(pass, x.input);
  old_h_ = pass.take(tokens.count(), directions() * width);
  old_c_ = pass.arena.take(DType::f32, tokens.count(), directions() * width);
  const Tensor out = pass.take_like(x.input);
  {
    const Arena::Scope scope(pass.arena);
    pass.run(LstmSteps{.layer = recurrence(pass, times),
                       .h = {states.front().h, states.back().h},
                       .c = {states.front().c, states.back().c},
                       .old_h = old_h_,
                       .out = out,
                       .out_room = directions() == 2 ? pass.take(2 * out.rows, width) : Tensor{}});
  }
  return norm_.forward(pass, tokens, x, out);
}

// The steps turn the gates into their gradients. Those of the weights are then GEMMs over all tokens.
void LstmLayer::backward(const Pass& pass, const TimeSteps& times, const Stream& d,
                         std::span<const LstmState> d_states) const {
  const Arena::Scope scope(pass.arena);
  const Recurrence layer = recurrence(pass, times);
  norm_.backward(pass, d);
  pass.run(LstmStepsBackward{
      layer, {d_states.front().h, d_states.back().h}, {d_states.front().c, d_states.back().c}, d.input});
  if (!hidden_.frozen) {
    const int64_t width = hidden_.cols;
    const Gemm first{.out = pass.gradient(hidden_).row_range(0, 4 * width),
                     .a = layer.side(gates_, 0),
                     .b = layer.side(old_h_, 0),
                     .transpose_a = true,
                     .accumulate = true,
                     .a_holds = Operand::gradients};
    pass.run(GemmBatch{first, directions(), first.out.size(), 4 * width, width});
  }
  input_.backward(pass, d.input, gates_);
  pass.done(stage_);
}

Stream LstmLayer::step(const Pass& pass, const Stream& x, const LstmState& state) {
  const Tensor gates = input_.forward(pass, x.input), sums = pass.take_like(gates), out = pass.take_like(x.input);
  pass.run(Gemm{.out = sums,
                .a = state.h,
                .b = pass.weight(hidden_),
                .transpose_b = true,
                .packed_b = pass.packed(hidden_),
                .a_holds = Operand::activations});
  pass.run(LstmCell{.h = state.h, .c = state.c, .recurrent = sums, .gates = gates, .out = out});
  return norm_.forward(pass, {}, x, out);
}

}  // namespace nmt::model
