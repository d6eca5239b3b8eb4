// A narrow layer goes through all its steps in one kernel. A wide one has too many weights for a block to read at each
// step, and takes a batched GEMM and a cell for each. A GPU has one lane, and so its timetables have one group.
#include "device/cuda/lstm_steps.h"

#include "device/cuda/kernels.h"

namespace nmt::device::cuda {
namespace {

// The GEMM `first`, and that of the second direction, if there is one.
GemmBatch both_ways(int directions, const Gemm& first, const Gemm& second) {
  const auto step = [](const Tensor& from, const Tensor& to) {
    return (static_cast<const char*>(to.data) - static_cast<const char*>(from.data)) / size_of(from.type);
  };
  return {first, directions, step(first.out, second.out), step(first.a, second.a), step(first.b, second.b)};
}

// The rows of `room` for one direction's running slots.
Tensor room_of(const Recurrence& layer, int way, int64_t running) {
  return layer.room.row_range(way * (layer.room.rows / layer.directions), running);
}

void run_step_by_step(Queue& queue, Multiplier& multiplier, const LstmSteps& op, const Tensor& outs) {
  const Recurrence& layer = op.layer;
  const Timetable::Group& group = layer.times->groups.front();
  for (int64_t step = 0; step < group.steps(); ++step) {
    BothWays<LstmCell> cells{.count = layer.directions};
    Gemm gemms[2];
    for (int way = 0; way < layer.directions; ++way) {
      const Tensor rows = layer.times->rows_at(group, step, way);
      const Tensor h = op.h[way].row_range(0, rows.rows), sums = room_of(layer, way, rows.rows);
      gemms[way] = {.out = sums, .a = h, .b = layer.weights_of(way), .transpose_b = true};
      cells.of[way] = {h,
                       op.c[way].row_range(0, rows.rows),
                       sums,
                       rows,
                       layer.side(layer.gates, way),
                       layer.side(op.old_h, way),
                       layer.side(layer.old_c, way),
                       outs.row_range(way * op.out.rows, op.out.rows)};
    }
    multiplier.run(both_ways(layer.directions, gemms[0], gemms[layer.directions - 1]));
    run(queue, cells);
  }
}

}  // namespace

// Two directions write their outputs apart, as they may reach a token at the same time, and those are added after.
void run(Queue& queue, Multiplier& multiplier, const LstmSteps& op) {
  const Tensor outs = op.layer.directions == 1 ? op.out : op.out_room;
  if (fits_one_kernel(queue, op.layer)) {
    run_in_one_kernel(queue, op, outs);
  } else {
    run_step_by_step(queue, multiplier, op, outs);
  }
  if (op.layer.directions == 2) run(queue, SumRows{op.out.view(0, 1, op.out.size()), outs.view(0, 2, op.out.size())});
}

void run(Queue& queue, Multiplier& multiplier, const LstmStepsBackward& op) {
  const Recurrence& layer = op.layer;
  if (fits_one_kernel(queue, layer)) return run_in_one_kernel(queue, op);
  const Timetable::Group& group = layer.times->groups.front();
  for (int64_t step = group.steps() - 1; step >= 0; --step) {
    BothWays<LstmCellBackward> cells{.count = layer.directions};
    Gemm gemms[2];
    for (int way = 0; way < layer.directions; ++way) {
      const Tensor rows = layer.times->rows_at(group, step, way);
      const Tensor d_h = op.d_h[way].row_range(0, rows.rows), d_sums = room_of(layer, way, rows.rows);
      cells.of[way] = {d_h,     op.d_c[way].row_range(0, rows.rows), d_sums,
                       rows,    layer.side(layer.gates, way),        layer.side(layer.old_c, way),
                       op.d_out};
      gemms[way] = {.out = d_h, .a = d_sums, .b = layer.weights_of(way)};
    }
    run(queue, cells);
    multiplier.run(both_ways(layer.directions, gemms[0], gemms[layer.directions - 1]));
  }
}

}  // namespace nmt::device::cuda
