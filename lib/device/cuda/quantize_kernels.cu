// Kernels that round rows to 8 bits for the network, and add them up again. A thread has a pack, which is two words.
#include <cfloat>
#include <cmath>

#include "device/cuda/launch.cuh"
#include "device/cuda/reduce.cuh"

namespace nmt::device::cuda {
namespace {

constexpr int block_lanes = quantized_block / pack_size;

// The formula of Quantize in ops.h. The lanes of a block find its step together, so whole warps stay in the loop.
__global__ void quantize(const Quantize op, const int64_t rows) {
  const int64_t cols = op.in.cols, blocks = quantized_blocks(cols), packs = rows * blocks * block_lanes;
#pragma unroll 1
  for (int64_t first = int64_t{blockIdx.x} * blockDim.x; first < packs; first += int64_t{gridDim.x} * blockDim.x) {
    const int64_t pack = first + threadIdx.x, i = pack / (blocks * block_lanes);
    const int64_t col = (pack - i * blocks * block_lanes) * pack_size;
    const int count = pack >= packs || col >= cols ? 0
                      : cols - col < pack_size     ? static_cast<int>(cols - col)
                                                   : pack_size;
    const int64_t row = count > 0 && present(op.rows) ? entry(op.rows, i) : i;
    Floats x{};
    if (count > 0) {
      x = read<float>(op.in, present(op.in_rows) ? entry(op.in_rows, i) : i, col, count);
      const Floats base = read_any(op.base, row, col, count), error = read<float>(op.error, row, col, count);
      for (int k = 0; k < pack_size; ++k) x[k] = x[k] - base[k] + error[k];
    }
    float most = 0;
    for (const float value : x.values) most = fabsf(value) <= FLT_MAX ? fmaxf(most, fabsf(value)) : INFINITY;
    most = reduce_lanes(most, block_lanes, Larger{});
    if (count == 0) continue;

    const bool finite = most <= FLT_MAX;
    const float step = finite ? most * (1.0F / 127) : NAN, inverse = step >= FLT_MIN ? __fdividef(1, step) : 0;
    uint32_t words[2] = {};
#pragma unroll
    for (int k = 0; k < pack_size; ++k) {
      const float rounded = finite ? rintf(x[k] * inverse) : 0;
      words[k / 4] |= (static_cast<uint32_t>(static_cast<int32_t>(rounded)) & 0xFF) << (k % 4 * 8);
      x[k] = finite ? x[k] - rounded * step : 0;
    }
    if (present(op.error)) write<float>(op.error, row, col, count, x);
    uint32_t* const out = at<uint32_t>(op.out, 0, i * quantized_words(cols));
    if (col % quantized_block == 0) out[col / quantized_block] = same_bits<uint32_t>(step);
    out[blocks + col / 4] = words[0];
    if (count > 4) out[blocks + col / 4 + 1] = words[1];
  }
}

// The formula of Dequantize in ops.h.
__global__ void dequantize(const Dequantize op, const int64_t rows) {
  const int64_t cols = op.out.cols, blocks = quantized_blocks(cols);
  for_packs(rows, cols, [&](int64_t i, int64_t col, int count) {
    Floats sum{};
#pragma unroll 1
    for (int64_t part = 0; part < op.parts.rows; ++part) {
      const uint32_t* const in = at<const uint32_t>(op.parts, part, i * quantized_words(cols));
      const auto step = same_bits<float>(in[col / quantized_block]);
      const uint32_t words[2] = {in[blocks + col / 4], count > 4 ? in[blocks + col / 4 + 1] : 0};
#pragma unroll
      for (int k = 0; k < pack_size; ++k) sum[k] += step * static_cast<int8_t>(words[k / 4] >> (k % 4 * 8));
    }
    const int64_t row = present(op.out_rows) ? entry(op.out_rows, i) : i;
    if (op.accumulate) sum += read_any(op.out, row, col, count);
    write_any(op.out, row, col, count, sum);
  });
}

}  // namespace

void run(Queue& queue, const Quantize& op) {
  const int64_t rows = op.rows ? op.rows.rows : op.in.rows;
  launch(queue,
         {"quantize", {op.in, op.in_rows, op.base, op.error, op.rows}, {op.out, op.error}, 0, 13 * rows * op.in.cols},
         pack_grid(queue, rows, round_up(op.in.cols, quantized_block)), quantize, op, rows);
}

void run(Queue& queue, const Dequantize& op) {
  const int64_t rows = op.out_rows ? op.out_rows.rows : op.out.rows;
  const int64_t bytes = op.parts.bytes() + rows * op.out.cols * size_of(op.out.type) * (op.accumulate ? 2 : 1);
  launch(queue, {"dequantize", {op.parts, op.out_rows, op.accumulate ? op.out : Tensor{}}, {op.out}, 0, bytes},
         pack_grid(queue, rows, op.out.cols), dequantize, op, rows);
}

}  // namespace nmt::device::cuda
