// One time step of an LSTM's cell. A thread has one pack of units of one sentence, and blockIdx.y is the direction.
#include "device/cuda/launch.cuh"
#include "device/cuda/lstm_cell.cuh"

namespace nmt::device::cuda {
namespace {

template <class T>
__global__ void lstm_cell(const BothWays<LstmCell> cells) {
  const LstmCell& op = cells.of[blockIdx.y];
  for_packs(op.h.rows, op.h.cols, [&](int64_t s, int64_t col, int count) {
    const int64_t r = present(op.rows) ? entry(op.rows, s) : s, n = op.h.cols;
    Floats c = read<float>(op.c, s, col, count);
    if (present(op.old_h)) {
      store(at<T>(op.old_h, r, col), fetch<T>(op.h, s, col, count), count);
      write<float>(op.old_c, r, col, count, c);
    }
    Floats h = advance_cell(c, [&](int gate) {
      Floats sums = read<T>(op.gates, r, gate * n + col, count);
      sums += read<T>(op.recurrent, s, gate * n + col, count);
      const Floats opened = open_gate(sums, gate);
      write<T>(op.gates, r, gate * n + col, count, opened);
      return opened;
    });
    write<float>(op.c, s, col, count, c);
    write<T>(op.h, s, col, count, h);
    if (op.accumulate) h += read<T>(op.out, r, col, count);
    write<T>(op.out, r, col, count, h);
  });
}

template <class T>
__global__ void lstm_cell_backward(const BothWays<LstmCellBackward> cells) {
  const LstmCellBackward& op = cells.of[blockIdx.y];
  for_packs(op.d_h.rows, op.d_h.cols, [&](int64_t s, int64_t col, int count) {
    const int64_t r = present(op.rows) ? entry(op.rows, s) : s, n = op.d_h.cols;
    Floats gates[4], d_h = read<T>(op.d_h, s, col, count), d_c = read<float>(op.d_c, s, col, count);
    d_h += read<T>(op.d_out, r, col, count);
#pragma unroll
    for (int gate = 0; gate < 4; ++gate) gates[gate] = read<T>(op.gates, r, gate * n + col, count);
    reverse_cell(gates, d_c, d_h, read<float>(op.old_c, r, col, count));
    write<float>(op.d_c, s, col, count, d_c);
#pragma unroll
    for (int gate = 0; gate < 4; ++gate) {
      write<T>(op.gates, r, gate * n + col, count, gates[gate]);
      write<T>(op.d_recurrent, s, gate * n + col, count, gates[gate]);
    }
  });
}

Grid cell_grid(const Queue& queue, const Tensor& states, int directions) {
  Grid grid = pack_grid(queue, states.rows, states.cols);
  grid.blocks.y = directions;
  return grid;
}

}  // namespace

// Only the running sentences' rows of the tensors of tokens are touched, so the bytes are counted here.
void run(Queue& queue, const BothWays<LstmCell>& cells) {
  const LstmCell &a = cells.of[0], &b = cells.of[1];
  launch(queue,
         {"lstm_cell",
          {a.recurrent, a.rows, b.recurrent, b.rows},
          {a.h, a.c, a.gates, a.old_h, a.old_c, a.out, b.h, b.c, b.gates, b.old_h, b.old_c, b.out},
          0,
          cells.count * (3 * a.recurrent.bytes() + 4 * a.h.bytes() + 3 * a.c.bytes())},
         cell_grid(queue, a.h, cells.count), NMT_KERNEL_FOR(a.h.type, lstm_cell), cells);
}

void run(Queue& queue, const BothWays<LstmCellBackward>& cells) {
  const LstmCellBackward &a = cells.of[0], &b = cells.of[1];
  launch(queue,
         {"lstm_cell_backward",
          {a.d_h, a.rows, a.old_c, a.d_out, b.d_h, b.rows, b.old_c, b.d_out},
          {a.d_c, a.d_recurrent, a.gates, b.d_c, b.d_recurrent, b.gates},
          0,
          cells.count * (3 * a.d_recurrent.bytes() + 2 * a.d_h.bytes() + 3 * a.d_c.bytes())},
         cell_grid(queue, a.d_h, cells.count), NMT_KERNEL_FOR(a.d_h.type, lstm_cell_backward), cells);
}

void run(Queue& queue, const LstmCell& op) { run(queue, BothWays<LstmCell>{{op}, 1}); }
void run(Queue& queue, const LstmCellBackward& op) { run(queue, BothWays<LstmCellBackward>{{op}, 1}); }

}  // namespace nmt::device::cuda
