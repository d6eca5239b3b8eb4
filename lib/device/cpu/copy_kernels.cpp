// Kernels that move, convert and add up rows.
#define HWY_TARGET_INCLUDE "device/cpu/copy_kernels.cpp"
#include "device/cpu/targets.h"

#include "device/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nmt::device::cpu::HWY_NAMESPACE {

template <class Out, class In>
HWY_NOINLINE void convert_row(Out* out, const In* in, int64_t count) {
  for_vectors(0, count, [&](auto part) NMT_INLINE { part.put(out, part.get(in)); });
}

template <class Out>
void convert_to(const Tensor& out, const Tensor& in) {
  for (int64_t r = 0; r < out.rows; ++r) {
    if (in.type == DType::f32) convert_row(out.row<Out>(r), in.row<float>(r), out.cols);
    if (in.type == DType::bf16) convert_row(out.row<Out>(r), in.row<Bf16>(r), out.cols);
    if (in.type == DType::f16) convert_row(out.row<Out>(r), in.row<F16>(r), out.cols);
  }
}

void convert(const Tensor& out, const Tensor& in) { NMT_FOR_TYPE(out, convert_to, out, in); }

template <class T>
void sum_rows_of(const Tensor& out, const Tensor& parts) {
  constexpr int64_t block = 1024;
  float sums[block];
  for (int64_t first = 0; first < out.cols; first += block) {
    const int64_t count = std::min(block, out.cols - first);
    for_vectors(0, count, [&](auto part) NMT_INLINE {
      Vec sum = zeros();
      for (int64_t r = 0; r < parts.rows; ++r) sum += part.get(parts.row<T>(r) + first);
      store(sums + part.at, sum);
    });
    convert(out.col_range(first, count), Tensor::dense(sums, DType::f32, 1, count));
  }
}

void run(Context& context, const Zero& op) {
  context.for_flat(op.out.size(), [&](const Share& share) {
    const Tensor part = op.out.view(share.begin, 1, share.size());
    std::memset(part.data, 0, part.bytes());
  });
}

void run(Context& context, const Copy& op) {
  if (op.out.rows == 1 && !op.out_rows && !op.in_rows) {
    return context.for_flat(op.out.cols, [&](const Share& share) {
      convert(op.out.col_range(share.begin, share.size()), op.in.col_range(share.begin, share.size()));
    });
  }
  const int64_t rows = op.out_rows ? op.out_rows.rows : op.out.rows;
  context.for_shares(rows, op.out.cols, [&](const Share& share) {
    if (!op.out_rows && !op.in_rows)
      return convert(op.out.row_range(share.begin, share.size()), op.in.row_range(share.begin, share.size()));
    for (int64_t r = share.begin; r < share.end; ++r)
      convert(op.out.row_range(listed_row(op.out_rows, r), 1), op.in.row_range(listed_row(op.in_rows, r), 1));
  });
}

void run(Context& context, const SumRows& op) {
  context.for_flat(op.out.cols, [&](const Share& share) {
    NMT_FOR_TYPE(op.parts, sum_rows_of, op.out.col_range(share.begin, share.size()),
                 op.parts.col_range(share.begin, share.size()));
  });
}

}  // namespace nmt::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
