// The recurrence of the SSRU, and its gradient. A vector of units stays in a register along its sentence.
#define HWY_TARGET_INCLUDE "device/cpu/ssru_kernels.cpp"
#include "device/cpu/targets.h"

#include "device/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nmt::device::cpu::HWY_NAMESPACE {

template <class T>
void ssru_of(const Ssru& op, const Share& share) {
  const int64_t width = op.cells.cols;
  for (int64_t s = share.begin; s < share.end; ++s) {
    const int64_t first = op.spans ? op.spans.row<int32_t>(s)[0] : s;
    const int64_t end = first + (op.spans ? op.spans.row<int32_t>(s)[1] : 1);
    const int64_t earlier = op.spans ? -1 : listed_row(op.earlier_rows, s);
    for_vectors(0, width, [&](auto part) NMT_INLINE {
      const Vec bias = part.get(op.bias.row<T>(0));
      Vec cell = earlier < 0 ? zeros() : part.get(op.earlier.row<float>(earlier));
      for (int64_t r = first; r < end; ++r) {
        const T* projected = op.projected.row<T>(r);
        const Vec input = part.get(projected);
        cell = hn::MulAdd(sigmoid(part.get(projected + width) + bias), cell - input, input);
        part.put(op.cells.row<float>(r), cell);
        part.put(op.out.row<T>(r), hn::IfThenZeroElse(cell < zeros(), cell));
      }
    });
  }
}

template <class T>
void ssru_backward_of(const SsruBackward& op, const Share& share) {
  const Ssru& forward = op.forward;
  const int64_t width = forward.cells.cols;
  for (int64_t s = share.begin; s < share.end; ++s) {
    const int64_t first = forward.spans.row<int32_t>(s)[0], end = first + forward.spans.row<int32_t>(s)[1];
    for_vectors(0, width, [&](auto part) NMT_INLINE {
      const Vec bias = part.get(forward.bias.row<T>(0));
      Vec d_cell = zeros();
      for (int64_t r = end - 1; r >= first; --r) {
        T* projected = forward.projected.row<T>(r);
        const Vec input = part.get(projected), kept = sigmoid(part.get(projected + width) + bias);
        const Vec before = r > first ? part.get(forward.cells.row<float>(r - 1)) : zeros();
        d_cell += hn::IfThenElseZero(part.get(forward.cells.row<float>(r)) > zeros(), part.get(op.d_out.row<T>(r)));
        const Vec d_input = hn::NegMulAdd(d_cell, kept, d_cell);
        part.put(projected, d_input);
        part.put(projected + width, d_input * kept * (before - input));
        d_cell *= kept;
      }
    });
  }
}

void run(Context& context, const Ssru& op) {
  const int64_t sentences = op.spans ? op.spans.rows : op.cells.rows;
  context.for_shares(sentences, op.projected.size() / sentences,
                     [&](const Share& share) { NMT_FOR_TYPE(op.out, ssru_of, op, share); });
}

void run(Context& context, const SsruBackward& op) {
  const int64_t sentences = op.forward.spans.rows;
  context.for_shares(sentences, op.forward.projected.size() / sentences,
                     [&](const Share& share) { NMT_FOR_TYPE(op.d_out, ssru_backward_of, op, share); });
}

}  // namespace nmt::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
