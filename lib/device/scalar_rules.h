// The scalar arithmetic that every back end must do alike: dropout's bits, activations, and the verdict on an update.
#pragma once

#include <cmath>
#include <cstdint>

#if defined(__CUDACC__)
#define NMT_ANY_DEVICE __host__ __device__
#else
#define NMT_ANY_DEVICE
#endif

namespace nmt::device {

// Dropout keeps element e of a row when dropout_bits(dropout_row(row key, site), e) >= dropout_threshold(rate).
// A row's key stands for (seed, update, sentence, position), so a mask does not depend on how a batch was divided.
constexpr uint32_t dropout_stride = 0x9E3779B9, dropout_factor_a = 0x7FEB352D, dropout_factor_b = 0x846CA68B;

NMT_ANY_DEVICE inline uint32_t dropout_scramble(uint32_t x) {
  x = (x ^ (x >> 16)) * dropout_factor_a;
  return (x ^ (x >> 15)) * dropout_factor_b;
}

NMT_ANY_DEVICE inline uint32_t dropout_row(uint32_t row_key, uint32_t site) {
  return dropout_scramble(row_key ^ (site * dropout_stride));
}

// 24 bits.
NMT_ANY_DEVICE inline uint32_t dropout_bits(uint32_t row, uint32_t element) {
  return dropout_scramble(row + element * dropout_stride) >> 8;
}

NMT_ANY_DEVICE inline uint32_t dropout_threshold(float rate) { return static_cast<uint32_t>(rate * 16777216.0F); }

// The element of a query's row that stands for its attention to one key.
NMT_ANY_DEVICE inline uint32_t attention_element(uint32_t head, uint32_t key) { return (head << 16) + key; }

// The row of an attention bias of `rows` rows for a key that stands `offset` places after its query.
NMT_ANY_DEVICE inline int32_t bias_row(int32_t offset, int32_t rows) {
  const int32_t row = offset + rows / 2;
  return row < 0 ? 0 : row < rows ? row : rows - 1;
}

// Swish is x sigmoid(x). GELU is x Phi(x), with Phi the normal distribution function; its tanh form takes for Phi
// sigmoid(gelu_linear x + gelu_cubic x^3).
enum class Activation : uint8_t { relu, swish, gelu, gelu_tanh };
constexpr float gelu_linear = 1.59576912F, gelu_cubic = gelu_linear * 0.044715F;
constexpr float root_half = 0.70710678F, normal_peak = 0.39894228F;  // sqrt(1 / 2) and sqrt(1 / 2 pi)

// Lives on the device, so that an update never waits for the host.
struct StepState {
  float loss_scale = 1;
  int32_t clean_updates = 0;  // since the scale last changed
  int32_t adam_steps = 0;     // updates that were applied
  // The verdict on the latest update:
  int32_t skip = 0;
  float gradient_norm = 0;
  float gradient_factor = 0;  // undoes the loss scale, and clips
};

struct StepRules {
  float clip = 0;            // 0: never
  int32_t scale_window = 0;  // clean updates before the scale doubles; 0: the scale is fixed
  float divisor = 1;         // of the gradient, beside the loss scale
};

// `squares` is the squared norm of the scaled gradient, and `loss` the summed loss, both over all ranks.
NMT_ANY_DEVICE inline void judge_update(StepState& state, const StepRules& rules, float squares, float loss) {
  constexpr float largest_float = 3.4028234e38F, largest_scale = 16777216.0F;
  const float scale = state.loss_scale * rules.divisor, norm = sqrtf(squares) / scale;
  const bool finite = norm <= largest_float && fabsf(loss) <= largest_float;
  state.skip = finite ? 0 : 1;
  state.gradient_norm = norm;
  state.gradient_factor = (rules.clip > 0 && norm > rules.clip ? rules.clip / norm : 1.0F) / scale;
  state.adam_steps += finite ? 1 : 0;
  if (rules.scale_window == 0) return;
  if (!finite) {
    state.loss_scale *= 0.5F;
    state.clean_updates = 0;
  } else if (++state.clean_updates >= rules.scale_window) {
    state.loss_scale = fminf(state.loss_scale * 2, largest_scale);
    state.clean_updates = 0;
  }
}

}  // namespace nmt::device
