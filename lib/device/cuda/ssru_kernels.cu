// The recurrence of the SSRU, and its gradient. A thread takes one pack of units along one sentence.
#include "device/cuda/launch.cuh"
#include "device/cuda/lstm_cell.cuh"

namespace nmt::device::cuda {
namespace {

NMT_DEVICE Floats forget_gate(const Ssru& op, int64_t row, int64_t col, int count) {
  Floats gate = read_any(op.projected, row, op.cells.cols + col, count);
  gate += read_any(op.bias, 0, col, count);
#pragma unroll
  for (float& value : gate.values) value = sigmoid(value);
  return gate;
}

__global__ void ssru(const Ssru op) {
  const bool whole = present(op.spans);
  for_packs(whole ? op.spans.rows : op.cells.rows, op.cells.cols, [&](int64_t s, int64_t col, int count) {
    const int64_t first = whole ? entry(op.spans, 4 * s) : s, end = first + (whole ? entry(op.spans, 4 * s + 1) : 1);
    const int64_t earlier = whole ? -1 : entry(op.earlier_rows, s);
    Floats cell = earlier < 0 ? Floats{} : read<float>(op.earlier, earlier, col, count);
    for (int64_t r = first; r < end; ++r) {
      const Floats input = read_any(op.projected, r, col, count), kept = forget_gate(op, r, col, count);
      Floats out;
#pragma unroll
      for (int i = 0; i < pack_size; ++i) {
        cell[i] = input[i] + kept[i] * (cell[i] - input[i]);
        out[i] = cell[i] < 0 ? 0 : cell[i];
      }
      write<float>(op.cells, r, col, count, cell);
      write_any(op.out, r, col, count, out);
    }
  });
}

__global__ void ssru_backward(const SsruBackward op) {
  const Ssru& forward = op.forward;
  for_packs(forward.spans.rows, forward.cells.cols, [&](int64_t s, int64_t col, int count) {
    const int64_t first = entry(forward.spans, 4 * s), last = first + entry(forward.spans, 4 * s + 1) - 1;
    Floats d_cell{}, cell = read<float>(forward.cells, last, col, count);
    for (int64_t r = last; r >= first; --r) {
      const Floats before = r > first ? read<float>(forward.cells, r - 1, col, count) : Floats{};
      const Floats input = read_any(forward.projected, r, col, count), kept = forget_gate(forward, r, col, count);
      const Floats d_out = read_any(op.d_out, r, col, count);
      Floats d_input, d_gate;
#pragma unroll
      for (int i = 0; i < pack_size; ++i) {
        d_cell[i] += cell[i] > 0 ? d_out[i] : 0;
        d_input[i] = d_cell[i] * (1 - kept[i]);
        d_gate[i] = d_input[i] * kept[i] * (before[i] - input[i]);
        d_cell[i] *= kept[i];
      }
      write_any(forward.projected, r, col, count, d_input);
      write_any(forward.projected, r, forward.cells.cols + col, count, d_gate);
      cell = before;
    }
  });
}

}  // namespace

void run(Queue& queue, const Ssru& op) {
  launch(queue, {"ssru", {op.projected, op.bias, op.spans, op.earlier, op.earlier_rows}, {op.out, op.cells}},
         pack_grid(queue, op.spans ? op.spans.rows : op.cells.rows, op.cells.cols), ssru, op);
}

void run(Queue& queue, const SsruBackward& op) {
  const Ssru& forward = op.forward;
  launch(
      queue,
      {"ssru_backward", {forward.projected, forward.bias, forward.cells, forward.spans, op.d_out}, {forward.projected}},
      pack_grid(queue, forward.spans.rows, forward.cells.cols), ssru_backward, op);
}

}  // namespace nmt::device::cuda
