// Attention of one query a row to its own history, for decoding.
#include <cfloat>

#include "device/cuda/launch.cuh"
#include "device/cuda/reduce.cuh"

namespace nmt::device::cuda {
namespace {

constexpr int block_warps = 4;

// out = softmax(scores) v. A warp takes a row, a head, and `lanes` packs of the head's output. Each group
// of `lanes` lanes walks its own share of the history with a running maximum, and the groups are joined at the end.
template <class T>
__global__ void attention_step(const AttentionStep op, const int lanes, const int chunks) {
  const int64_t item = int64_t{blockIdx.x} * block_warps + threadIdx.y, r = item / chunks / op.heads;
  if (r >= op.q.rows) return;
  const int width = static_cast<int>(op.q.cols) / op.heads, first = static_cast<int>(item / chunks % op.heads) * width;
  const int lane = static_cast<int>(threadIdx.x) % lanes, group = static_cast<int>(threadIdx.x) / lanes;
  const int out_col = (static_cast<int>(item % chunks) * lanes + lane) * pack_size;
  const float scale = op.scoring.scaled ? rsqrtf(static_cast<float>(width)) : 1;
  const Tensor& bias = op.scoring.bias;
  const int64_t steps = *at<int32_t>(op.positions, r, 0) + 1;
  Floats sum{};
  float most = -FLT_MAX, total = 0;
#pragma unroll 1
  for (int64_t base = 0; base < steps; base += warp_size / lanes) {
    const bool exists = base + group < steps;
    const int32_t row = exists ? *at<int32_t>(op.history, r, base + group) : 0;
    const Pack<T> value = fetch<T>(op.v, row, first + out_col, exists ? width - out_col : 0);
    float score = 0;
#pragma unroll 1
    for (int col = lane * pack_size; exists && col < width; col += lanes * pack_size) {
      const Pack<T> key = fetch<T>(op.k, row, first + col, width - col);
      const Floats q = read<T>(op.q, r, first + col, width - col), k = widen(key);
      for (int i = 0; i < pack_size; ++i) score += q[i] * k[i];
    }
    score = reduce_lanes(score, lanes, Plus{}) * scale;
    if (!exists) continue;
    if (present(bias)) {
      const auto offset = static_cast<int32_t>(base + group + 1 - steps);
      score += *at<float>(bias, bias_row(offset, static_cast<int32_t>(bias.rows)), first / width);
    }
    const float before = most;
    most = fmaxf(most, score);
    const float shrink = __expf(before - most), power = __expf(score - most);
    const Floats v = widen(value);
    total = total * shrink + power;
    for (int i = 0; i < pack_size; ++i) sum[i] = sum[i] * shrink + power * v[i];
  }
  const float shrink = __expf(most - reduce_lanes(most, warp_size, Larger{}));
  total *= shrink;
  for (float& value : sum.values) value *= shrink;
  for (int distance = lanes; distance < warp_size; distance *= 2) {
    total += from_lane(total, distance);
    sum += from_lane(sum, distance);
  }
  for (float& value : sum.values) value = __fdividef(value, total);
  if (group == 0) write<T>(op.out, r, first + out_col, width - out_col, sum);
}

}  // namespace

void run(Queue& queue, const AttentionStep& op) {
  const int64_t packs = divide_up(op.q.cols / op.heads, pack_size);
  int lanes = 1;
  while (lanes < packs && lanes < warp_size) lanes *= 2;
  const int64_t chunks = divide_up(packs, lanes), steps = op.history.cols;
  launch(queue,
         {"attention_step",
          {op.q, op.k, op.v, op.history, op.positions, op.scoring.bias},
          {op.out},
          4 * static_cast<double>(op.q.size() * steps),
          2 * (1 + steps) * op.q.bytes()},
         {extent(divide_up(op.q.rows * op.heads * chunks, block_warps)), extent(warp_size, block_warps)},
         NMT_KERNEL_FOR(op.q.type, attention_step), op, lanes, static_cast<int>(chunks));
}

}  // namespace nmt::device::cuda
