// An LSTM layer in one direction or both, with the residual sum and norm that follow it. It is one stage of the layout.
#pragma once

#include "model/config.h"
#include "model/layers/linear.h"
#include "model/layers/residual_norm.h"
#include "model/lstm/time_steps.h"

namespace nmt::model {

// What an LSTM carries from token to token, or the gradient of that: a row for each slot.
struct LstmState {
  Tensor h, c;  // `c` is fp32

  static LstmState take(const Pass& pass, int64_t rows, int64_t cols);
  // One for each cell.
  static std::vector<LstmState> zeros(const Pass& pass, const TimeSteps& times, int64_t cells, int64_t cols);
  LstmState row_range(int64_t first, int64_t count) const {
    return {h.row_range(first, count), c.row_range(first, count)};
  }
  // this[to_rows[i]] = from[from_rows[i]], as in Copy.
  void copy(const Pass& pass, const Tensor& to_rows, const LstmState& from, const Tensor& from_rows) const;
};

// Each direction has as many units as the model's width, and their outputs are added.
class LstmLayer {
 public:
  LstmLayer(ParameterLayout& layout, const ModelConfig& config, const std::string& layer, const std::string& norm,
            int directions);

  // `states` has one for each direction. They come as the first states, and leave as the last.
  Stream forward(const Pass& pass, const Tokens& tokens, const TimeSteps& times, const Stream& x,
                 std::span<const LstmState> states);
  // In place, as for the other sublayers. `d_states` come as the gradients of the last states, and leave as the
  // first's.
  void backward(const Pass& pass, const TimeSteps& times, const Stream& d, std::span<const LstmState> d_states) const;
  // One token for each row of `state`, going forward.
  Stream step(const Pass& pass, const Stream& x, const LstmState& state);

 private:
  int32_t directions() const { return static_cast<int32_t>(hidden_.rows / (4 * hidden_.cols)); }
  // Its room is taken from the pass's arena.
  Recurrence recurrence(const Pass& pass, const TimeSteps& times) const;

  int stage_;
  Linear input_;
  Param hidden_;
  ResidualNorm norm_;
  Tensor gates_, old_h_, old_c_;
};

}  // namespace nmt::model
