// The activations that a GEMM cannot finish with, gated or not, with their dropout, and their gradients.
#define HWY_TARGET_INCLUDE "device/cpu/activation_kernels.cpp"
#include "device/cpu/targets.h"

#include "device/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nmt::device::cpu::HWY_NAMESPACE {

// Every activation is x times a share from 0 to 1.
struct Passed {
  Vec share, slope;  // the latter is the share's derivative
};

// Phi by formula 7.1.26 of Abramowitz and Stegun, which is within 1e-7.
HWY_INLINE Passed normal_distribution(Vec x) {
  const Vec t = splat(1) / hn::MulAdd(hn::Abs(x), splat(0.3275911F * root_half), splat(1));
  Vec series = hn::MulAdd(t, splat(1.061405429F), splat(-1.453152027F));
  series = hn::MulAdd(series, t, splat(1.421413741F));
  series = hn::MulAdd(series, t, splat(-0.284496736F));
  series = hn::MulAdd(series, t, splat(0.254829592F));
  const Vec bell = exponential(x * x * splat(-0.5F)), tail = series * t * bell * splat(0.5F);
  return {hn::IfThenElse(x < zeros(), tail, splat(1) - tail), bell * splat(normal_peak)};
}

HWY_INLINE Passed passed(Activation function, Vec x) {
  if (function == Activation::relu) return {hn::IfThenElseZero(x > zeros(), splat(1)), zeros()};
  if (function == Activation::gelu) return normal_distribution(x);
  const Vec linear = splat(function == Activation::swish ? 1 : gelu_linear);
  const Vec cubic = splat(function == Activation::swish ? 0 : gelu_cubic) * x * x;
  const Vec share = sigmoid(x * (linear + cubic));
  return {share, hn::NegMulAdd(share, share, share) * hn::MulAdd(cubic, splat(3), linear)};
}

template <class T>
void activate_of(const Activate& op, const Share& share) {
  const Dropper dropper(op.dropout);
  const Activation function = op.function;
  const int64_t width = op.out.cols;
  const bool gated = op.in.cols > width;
  for (int64_t r = share.begin; r < share.end; ++r) {
    const T* in = op.in.row<T>(r);
    T* out = op.out.row<T>(r);
    const uint32_t key = dropper.row(r);
    for_vectors(0, width, [&](auto part) NMT_INLINE {
      const Vec x = part.get(in), y = x * passed(function, x).share;
      part.put(out, dropper.apply(gated ? y * part.get(in + width) : y, key, part.at));
    });
  }
}

template <class T>
void activate_backward_of(const ActivateBackward& op, const Share& share) {
  const Dropper dropper(op.forward.dropout);
  const Activation function = op.forward.function;
  const int64_t width = op.d_out.cols;
  const bool gated = op.forward.in.cols > width;
  for (int64_t r = share.begin; r < share.end; ++r) {
    T* in = op.forward.in.row<T>(r);
    const T* d_out = op.d_out.row<T>(r);
    const uint32_t key = dropper.row(r);
    for_vectors(0, width, [&](auto part) NMT_INLINE {
      const Vec x = part.get(in), d = dropper.apply(part.get(d_out), key, part.at);
      const Passed at_x = passed(function, x);
      const Vec d_x = d * hn::MulAdd(x, at_x.slope, at_x.share);
      part.put(in, gated ? d_x * part.get(in + width) : d_x);
      if (gated) part.put(in + width, d * x * at_x.share);
    });
  }
}

void run(Context& context, const Activate& op) {
  context.for_shares(op.in.rows, op.in.cols, [&](const Share& share) { NMT_FOR_TYPE(op.out, activate_of, op, share); });
}

void run(Context& context, const ActivateBackward& op) {
  context.for_shares(op.d_out.rows, op.forward.in.cols,
                     [&](const Share& share) { NMT_FOR_TYPE(op.d_out, activate_backward_of, op, share); });
}

}  // namespace nmt::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
