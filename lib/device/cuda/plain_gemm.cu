// What serves where cuBLASLt has no algorithm: a slow GEMM for any type, size and alignment, as for bf16 on old cards,
// and the epilogue alone.
#include "device/cuda/launch.cuh"

namespace nmt::device::cuda {
namespace {

NMT_DEVICE float element(const Tensor& tensor, int64_t row, int64_t col) { return read_any(tensor, row, col, 1)[0]; }

// The formula of Gemm in ops.h, a pack of `out` a thread.
__global__ void plain_gemm(const Gemm op, const int64_t depth) {
  for_packs(op.out.rows, op.out.cols, [&](int64_t r, int64_t col, int count) {
    Floats sum{};
#pragma unroll 1
    for (int64_t k = 0; k < depth; ++k) {
      const float left = element(op.a, op.transpose_a ? k : r, op.transpose_a ? r : k);
      Floats right{};
      if (op.transpose_b) {
#pragma unroll
        for (int i = 0; i < pack_size; ++i) right[i] = i < count ? element(op.b, col + i, k) : 0;
      } else {
        right = read_any(op.b, k, col, count);
      }
      for (int i = 0; i < pack_size; ++i) sum[i] += left * right[i];
    }
    sum += read_any(op.bias, 0, col, count);
    if (op.accumulate) sum += read_any(op.out, r, col, count);
    for (float& value : sum.values) value = op.relu && value < 0 ? 0 : value;
    write_any(op.out, r, col, count, sum);
  });
}

// out = relu?(out + bias).
__global__ void epilogue(const Gemm op) {
  for_packs(op.out.rows, op.out.cols, [&](int64_t r, int64_t col, int count) {
    Floats sum = read_any(op.out, r, col, count);
    sum += read_any(op.bias, 0, col, count);
    for (float& value : sum.values) value = op.relu && value < 0 ? 0 : value;
    write_any(op.out, r, col, count, sum);
  });
}

}  // namespace

void run_epilogue(Queue& queue, const Gemm& op) {
  launch(queue, {"epilogue", {op.out, op.bias}, {op.out}}, pack_grid(queue, op.out.rows, op.out.cols), epilogue, op);
}

void run_plain_gemm(Queue& queue, const Gemm& op) {
  const int64_t depth = op.transpose_a ? op.a.rows : op.a.cols;
  launch(queue,
         {"plain_gemm",
          {op.a, op.b, op.bias, op.accumulate ? op.out : Tensor{}},
          {op.out},
          2 * static_cast<double>(op.out.size() * depth)},
         pack_grid(queue, op.out.rows, op.out.cols), plain_gemm, op, depth);
}

}  // namespace nmt::device::cuda
