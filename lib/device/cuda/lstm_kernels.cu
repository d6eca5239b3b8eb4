// The LSTM's cell, by the formulas in ops.h. A thread has one pack of units of one sentence, in all four gates.
#include "device/cuda/launch.cuh"

namespace nmt::device::cuda {
namespace {

// An infinite denominator gives 0, as it should.
NMT_DEVICE float sigmoid(float x) { return __fdividef(1, 1 + __expf(-x)); }
NMT_DEVICE float hyperbolic_tangent(float x) { return 2 * sigmoid(2 * x) - 1; }

template <class T>
__global__ void lstm_cell(const LstmCell op) {
  for_packs(op.h.rows, op.h.cols, [&](int64_t s, int64_t col, int count) {
    const int64_t r = present(op.rows) ? entry(op.rows, s) : s;
    const auto open = [&](int block) {
      Floats gate = read<T>(op.gates, r, block * op.h.cols + col, count);
      gate += read<T>(op.recurrent, s, block * op.h.cols + col, count);
      for (float& x : gate.values) x = block == 2 ? hyperbolic_tangent(x) : sigmoid(x);
      write<T>(op.gates, r, block * op.h.cols + col, count, gate);
      return gate;
    };
    Floats c = read<float>(op.c, s, col, count);
    if (present(op.old_h)) {
      store(at<T>(op.old_h, r, col), fetch<T>(op.h, s, col, count), count);
      write<float>(op.old_c, r, col, count, c);
    }
    const Floats i = open(0), f = open(1), g = open(2);
    Floats h = open(3);
    for (int k = 0; k < pack_size; ++k) {
      c[k] = f[k] * c[k] + i[k] * g[k];
      h[k] *= hyperbolic_tangent(c[k]);
    }
    write<float>(op.c, s, col, count, c);
    write<T>(op.h, s, col, count, h);
    if (op.accumulate) h += read<T>(op.out, r, col, count);
    write<T>(op.out, r, col, count, h);
  });
}

template <class T>
__global__ void lstm_cell_backward(const LstmCellBackward op) {
  for_packs(op.d_h.rows, op.d_h.cols, [&](int64_t s, int64_t col, int count) {
    const int64_t r = present(op.rows) ? entry(op.rows, s) : s, n = op.d_h.cols;
    Floats gates[4], d_h = read<T>(op.d_h, s, col, count), d_c = read<float>(op.d_c, s, col, count);
    d_h += read<T>(op.d_out, r, col, count);
    const Floats old_c = read<float>(op.old_c, r, col, count);
#pragma unroll
    for (int block = 0; block < 4; ++block) gates[block] = read<T>(op.gates, r, block * n + col, count);
#pragma unroll
    for (int k = 0; k < pack_size; ++k) {
      const float i = gates[0][k], f = gates[1][k], g = gates[2][k], o = gates[3][k];
      const float squashed = hyperbolic_tangent(f * old_c[k] + i * g);
      const float dc = d_c[k] + d_h[k] * o * (1 - squashed * squashed);
      d_c[k] = dc * f;
      gates[0][k] = dc * g * i * (1 - i);
      gates[1][k] = dc * old_c[k] * f * (1 - f);
      gates[2][k] = dc * i * (1 - g * g);
      gates[3][k] = d_h[k] * squashed * o * (1 - o);
    }
    write<float>(op.d_c, s, col, count, d_c);
#pragma unroll
    for (int block = 0; block < 4; ++block) {
      write<T>(op.gates, r, block * n + col, count, gates[block]);
      write<T>(op.d_recurrent, s, block * n + col, count, gates[block]);
    }
  });
}

}  // namespace

// Only the running sentences' rows of the tensors of tokens are touched, so the bytes are counted here.
void run(Queue& queue, const LstmCell& op) {
  const int64_t bytes = 3 * op.recurrent.bytes() + 4 * op.h.bytes() + 3 * op.c.bytes();
  launch(queue,
         {"lstm_cell",
          {op.h, op.c, op.recurrent, op.rows, op.gates, op.out},
          {op.h, op.c, op.gates, op.old_h, op.old_c, op.out},
          0,
          bytes},
         pack_grid(queue, op.h.rows, op.h.cols), NMT_KERNEL_FOR(op.h.type, lstm_cell), op);
}

void run(Queue& queue, const LstmCellBackward& op) {
  const int64_t bytes = 3 * op.d_recurrent.bytes() + 2 * op.d_h.bytes() + 3 * op.d_c.bytes();
  launch(queue,
         {"lstm_cell_backward",
          {op.d_h, op.d_c, op.rows, op.gates, op.old_c, op.d_out},
          {op.d_c, op.d_recurrent, op.gates},
          0,
          bytes},
         pack_grid(queue, op.d_h.rows, op.d_h.cols), NMT_KERNEL_FOR(op.d_h.type, lstm_cell_backward), op);
}

}  // namespace nmt::device::cuda
