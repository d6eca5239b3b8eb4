// The training loss, with its gradient.
#include "device/cuda/logits.cuh"

namespace nmt::device::cuda {
namespace {

// The formula of CrossEntropy in ops.h. A logit's gradient is p - smoothing / V, less 1 - smoothing at the target.
// A block takes a row at a time, and keeps its first `kept_cols` in shared memory, so that they are read only once.
template <class T>
__global__ void __launch_bounds__(most_logit_threads, 2)
    cross_entropy(const CrossEntropy op, const int kept_cols, Queue::Tally* tally) {
  T* const kept = reinterpret_cast<T*>(shared_memory + reduce_x_bytes);
  const int cols = static_cast<int>(op.logits.cols);
  const int own = static_cast<int>(threadIdx.x) * pack_size, step = static_cast<int>(blockDim.x) * pack_size;
  const float uniform = op.smoothing / static_cast<float>(cols);
  const float weight = present(op.state) ? op.weight * at<StepState>(op.state, 0)->loss_scale : 0;
  float2 losses{0, 0};
  for (int64_t r = blockIdx.x; r < op.logits.rows; r += gridDim.x) {
    const int target = entry(op.targets, r);
    if (target < 0) {
      for (int col = own; present(op.state) && col < cols; col += step) write<T>(op.logits, r, col, cols - col, {});
      if (present(op.row_nll) && own == 0) *at<float>(op.row_nll, r) = 0;
      continue;
    }
    Powers powers;
    float2 sum_and_target{0, 0};
    Pack<T> next = fetch<T>(op.logits, r, own, cols - own);
#pragma unroll 1
    for (int col = own; col < cols; col += step) {
      const Pack<T> pack = next;
      next = fetch<T>(op.logits, r, col + step, cols - col - step);
      if (col < kept_cols) store_whole(kept + col, pack);
      const Floats x = widen(pack);
      powers.include(x, cols - col);
      for (int i = 0; i < pack_size; ++i) sum_and_target.x += x[i], sum_and_target.y += col + i == target ? x[i] : 0;
    }
    powers = powers.over_block();
    sum_and_target = reduce_x(sum_and_target, Plus{});
    const float log_sum = powers.most + logf(powers.total), nll = log_sum - sum_and_target.y;
    losses.x += (1 - op.smoothing) * nll + op.smoothing * log_sum - uniform * sum_and_target.x;
    losses.y += nll;
    if (present(op.row_nll) && own == 0) *at<float>(op.row_nll, r) = nll;
    if (!present(op.state)) continue;
    const float inverse = 1 / powers.total;
#pragma unroll 1
    for (int col = own; col < cols; col += step) {
      Floats x = widen(col < kept_cols ? load_whole(kept + col) : fetch<T>(op.logits, r, col, cols - col));
      for (int i = 0; i < pack_size; ++i) {
        x[i] = weight * (__expf(x[i] - powers.most) * inverse - (col + i == target ? 1 - op.smoothing : 0) - uniform);
      }
      write<T>(op.logits, r, col, cols - col, x);
    }
  }
  if (sum_blocks(tally, losses)) *at<float>(op.totals, 0, 0) += losses.x, *at<float>(op.totals, 0, 1) += losses.y;
}

}  // namespace

void run(Queue& queue, const CrossEntropy& op) {
  const int64_t element = size_of(op.logits.type), cols = op.logits.cols;
  const int64_t most_kept = (queue.gpu().shared_limit - reduce_x_bytes) / element / pack_size * pack_size;
  const int64_t kept = op.state ? std::min(round_up(cols, pack_size), most_kept) : 0;
  const int64_t passes = op.state ? 2 * cols + std::max<int64_t>(cols - kept, 0) : cols;
  const int64_t blocks =
      std::min<int64_t>(op.logits.rows, std::min(12 * queue.gpu().multiprocessors, Queue::Tally::most_blocks));
  launch(queue,
         {"cross_entropy",
          {op.targets, op.state},
          {op.logits, op.totals, op.row_nll},
          0,
          op.logits.rows * passes * element},
         {extent(blocks), logit_threads(cols), reduce_x_bytes + kept * element},
         NMT_KERNEL_FOR(op.logits.type, cross_entropy), op, static_cast<int>(kept), queue.tally());
}

}  // namespace nmt::device::cuda
