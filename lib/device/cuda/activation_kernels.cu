// The activations that a GEMM cannot finish with, gated or not, with their dropout, and their gradients.
#include "device/cuda/launch.cuh"

namespace nmt::device::cuda {
namespace {

// Every activation is x times a share from 0 to 1.
struct Passed {
  float share, slope;  // the latter is the share's derivative
};

NMT_DEVICE Passed passed(Activation function, float x) {
  if (function == Activation::relu) return {x > 0 ? 1.0F : 0.0F, 0};
  if (function == Activation::gelu) return {0.5F + 0.5F * erff(x * root_half), normal_peak * __expf(-0.5F * x * x)};
  const float linear = function == Activation::swish ? 1 : gelu_linear;
  const float cubic = function == Activation::swish ? 0 : gelu_cubic * x * x;
  const float share = __fdividef(1, 1 + __expf(fminf(-x * (linear + cubic), 80)));
  return {share, share * (1 - share) * (linear + 3 * cubic)};
}

// The formula of Activate in ops.h, a pack a thread.
__global__ void activate(const Activate op) {
  const int64_t width = op.out.cols;
  const bool gated = op.in.cols > width;
  for_packs(op.out.rows, width, [&](int64_t r, int64_t col, int count) {
    const Dropper drop(op.dropout, Dropper::key(op.dropout, r));
    Floats x = read_any(op.in, r, col, count);
    const Floats value = read_any(op.in, r, width + col, gated ? count : 0);
#pragma unroll
    for (int i = 0; i < pack_size; ++i) x[i] *= passed(op.function, x[i]).share * (gated ? value[i] : 1);
    write_any(op.out, r, col, count, drop(x, col));
  });
}

__global__ void activate_backward(const ActivateBackward op) {
  const Tensor& in = op.forward.in;
  const int64_t width = op.d_out.cols;
  const bool gated = in.cols > width;
  for_packs(in.rows, width, [&](int64_t r, int64_t col, int count) {
    const Dropper drop(op.forward.dropout, Dropper::key(op.forward.dropout, r));
    Floats x = read_any(in, r, col, count), value = read_any(in, r, width + col, gated ? count : 0);
    const Floats d = drop(read_any(op.d_out, r, col, count), col);
#pragma unroll
    for (int i = 0; i < pack_size; ++i) {
      const Passed at_x = passed(op.forward.function, x[i]);
      const float d_x = d[i] * (at_x.share + x[i] * at_x.slope) * (gated ? value[i] : 1);
      value[i] = d[i] * x[i] * at_x.share;
      x[i] = d_x;
    }
    write_any(in, r, col, count, x);
    if (gated) write_any(in, r, width + col, count, value);
  });
}

}  // namespace

void run(Queue& queue, const Activate& op) {
  launch(queue, {"activate", {op.in, op.dropout.row_keys}, {op.out}}, pack_grid(queue, op.out.rows, op.out.cols),
         activate, op);
}

void run(Queue& queue, const ActivateBackward& op) {
  launch(queue, {"activate_backward", {op.forward.in, op.d_out, op.forward.dropout.row_keys}, {op.forward.in}},
         pack_grid(queue, op.d_out.rows, op.d_out.cols), activate_backward, op);
}

}  // namespace nmt::device::cuda
