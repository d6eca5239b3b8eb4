#include "device/cpu/lstm_steps.h"

namespace nmt::device::cpu {
namespace {

PackedMatrix* packed_of(const Recurrence& layer, int way) {
  return layer.packed != nullptr ? layer.packed + way : nullptr;
}

// Before the lanes start, which then only read them.
void pack_weights(Device& device, const Recurrence& layer, bool transposed) {
  for (int way = 0; way < layer.directions; ++way) {
    if (PackedMatrix* packed = packed_of(layer, way)) device.pack(*packed, layer.weights_of(way), transposed);
  }
}

}  // namespace

void run_steps(Device& device, const LstmSteps& op) {
  const Recurrence& layer = op.layer;
  pack_weights(device, layer, /*transposed=*/true);
  device.run_apart(static_cast<int>(layer.times->groups.size()), [&](OpQueue& queue, int index, int /*lane*/) {
    const Timetable::Group& group = layer.times->groups[index];
    for (int way = 0; way < layer.directions; ++way) {
      for (int64_t step = 0; step < group.steps(); ++step) {
        const Tensor rows = layer.times->rows_at(group, step, way);
        const auto running = [&](const Tensor& slots) { return slots.row_range(group.first_slot, rows.rows); };
        const Tensor h = running(op.h[way]), sums = running(layer.room);
        queue.run(Gemm{.out = sums,
                       .a = h,
                       .b = layer.weights_of(way),
                       .transpose_b = true,
                       .packed_b = packed_of(layer, way),
                       .a_holds = Operand::activations});
        queue.run(LstmCell{h, running(op.c[way]), sums, rows, layer.side(layer.gates, way), layer.side(op.old_h, way),
                           layer.side(layer.old_c, way), op.out, way > 0});
      }
    }
  });
}

void run_steps(Device& device, const LstmStepsBackward& op) {
  const Recurrence& layer = op.layer;
  pack_weights(device, layer, /*transposed=*/false);
  device.run_apart(static_cast<int>(layer.times->groups.size()), [&](OpQueue& queue, int index, int /*lane*/) {
    const Timetable::Group& group = layer.times->groups[index];
    for (int way = 0; way < layer.directions; ++way) {
      for (int64_t step = group.steps() - 1; step >= 0; --step) {
        const Tensor rows = layer.times->rows_at(group, step, way);
        const auto running = [&](const Tensor& slots) { return slots.row_range(group.first_slot, rows.rows); };
        const Tensor d_h = running(op.d_h[way]), d_sums = running(layer.room);
        queue.run(LstmCellBackward{d_h, running(op.d_c[way]), d_sums, rows, layer.side(layer.gates, way),
                                   layer.side(layer.old_c, way), op.d_out});
        queue.run(Gemm{.out = d_h,
                       .a = d_sums,
                       .b = layer.weights_of(way),
                       .packed_b = packed_of(layer, way),
                       .a_holds = Operand::gradients});
      }
    }
  });
}

}  // namespace nmt::device::cpu
