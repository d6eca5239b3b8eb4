#include "device/cpu/gemm/diagonals.h"

#define HWY_TARGET_INCLUDE "device/cpu/gemm/diagonals.cpp"
#include "device/cpu/targets.h"

#include "device/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nmt::device::cpu::HWY_NAMESPACE {

// With a = A + a' and b = B + b' for diagonal A and B: a b = a B + A b' + a' b'. These are the first two terms.
void diagonal_terms(const Gemm& op, const Tensor& rest_of_b, const float* diagonal_of_b, const Share& share) {
  for (int64_t r = share.begin; r < share.end; ++r) {
    float* out = op.out.row<float>(r);
    const float* a = op.a.row<float>(r);
    const float* b = op.a.rows == op.a.cols ? rest_of_b.row<float>(r) : nullptr;
    const Vec diagonal_of_a = splat(b ? a[r] : 0);
    for_vectors(0, op.out.cols, [&](auto part) NMT_INLINE {
      const Vec sum = diagonal_of_b ? part.get(a) * part.get(diagonal_of_b) : zeros();
      part.put(out, b ? hn::MulAdd(diagonal_of_a, part.get(b), sum) : sum);
    });
  }
}

}  // namespace nmt::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nmt::device::cpu {
namespace {

Tensor copy_without_diagonal(const Tensor& square, float* memory) {
  const Tensor copy = Tensor::dense(memory, DType::f32, square.rows, square.cols);
  for (int64_t r = 0; r < square.rows; ++r) {
    std::copy_n(square.row<float>(r), square.cols, copy.row<float>(r));
    copy.row<float>(r)[r] = 0;
  }
  return copy;
}

}  // namespace

HWY_EXPORT(diagonal_terms);

Gemm multiply_diagonals(Context& context, const Gemm& op, Scratch& room) {
  const int64_t side = op.a.cols;
  float* const memory = room.floats((2 * side + 1) * side);
  float* diagonal_of_b = nullptr;
  Gemm rest{.out = op.out, .a = op.a, .b = op.b, .accumulate = true, .a_holds = Operand::activations};
  if (op.a.rows == side) rest.a = copy_without_diagonal(op.a, memory);
  if (op.b.cols == side) {
    rest.b = copy_without_diagonal(op.b, memory + side * side);
    diagonal_of_b = memory + 2 * side * side;
    for (int64_t i = 0; i < side; ++i) diagonal_of_b[i] = op.b.row<float>(i)[i];
  }
  context.for_shares(op.out.rows, op.out.cols, [&](const Share& share) {
    HWY_DYNAMIC_DISPATCH(diagonal_terms)(op, rest.b, diagonal_of_b, share);
  });
  return rest;
}

}  // namespace nmt::device::cpu
#endif
