// Kernels that stream through the flat buffers of weights, gradients and moments, a pack a thread.
#include <cmath>

#include "device/cuda/launch.cuh"
#include "device/cuda/reduce.cuh"

namespace nmt::device::cuda {
namespace {

// Of 16-bit words. Those before the first multiple of 16 bytes go apart, so that the others go in whole packs.
__global__ void zero(__half* first, const int64_t words) {
  const auto lead = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(first) % 16 / 2);
  if (blockIdx.x == 0 && threadIdx.x == 0) store(first, {}, static_cast<int>(words < lead ? words : lead));
  for_packs(1, words - lead, [&](int64_t, int64_t col, int count) { store(first + lead + col, {}, count); });
}

// out[out_rows[r]] = in[in_rows[r]].
__global__ void copy(const Copy op, const int64_t rows) {
  for_packs(rows, op.out.cols, [&](int64_t r, int64_t col, int count) {
    const Floats values = read_any(op.in, present(op.in_rows) ? entry(op.in_rows, r) : r, col, count);
    write_any(op.out, present(op.out_rows) ? entry(op.out_rows, r) : r, col, count, values);
  });
}

// out = parts[0] + parts[1] + ...
__global__ void sum_rows(const SumRows op) {
  for_packs(1, op.out.cols, [&](int64_t, int64_t col, int count) {
    Floats sum{};
#pragma unroll 1
    for (int64_t r = 0; r < op.parts.rows; ++r) sum += read_any(op.parts, r, col, count);
    write_any(op.out, 0, col, count, sum);
  });
}

// total = the sum of values^2: by thread, by block, and last over the blocks.
__global__ void sum_squares(const SumSquares op, Queue::Tally* tally) {
  float squares = 0;
  for_packs(1, op.values.cols, [&](int64_t, int64_t col, int count) {
    float own = 0;
    for (const float x : read<float>(op.values, 0, col, count).values) own += x * x;
    squares += own;
  });
  float2 sums{reduce_x(squares, Plus{}), 0};
  if (sum_blocks(tally, sums)) *at<float>(op.total, 0) = sums.x;
}

// The same for many short rows, a block for each.
__global__ void sum_squares_of_rows(const SumSquares op) {
  const int step = static_cast<int>(blockDim.x) * pack_size;
  float squares = 0;
#pragma unroll 2
  for (int64_t col = threadIdx.x * pack_size; col < op.values.cols; col += step) {
    const int count = op.values.cols - col < pack_size ? static_cast<int>(op.values.cols - col) : pack_size;
    for (const float x : read<float>(op.values, blockIdx.x, col, count).values) squares += x * x;
  }
  squares = reduce_x(squares, Plus{});
  if (threadIdx.x == 0) *at<float>(op.total, 0, blockIdx.x) = squares;
}

// Calls body(run, column in the run, column in the whole row, elements) for this thread's packs of a row of `cols`.
template <class Body>
NMT_DEVICE void for_runs(const Runs& runs, int64_t cols, const Body& body) {
  const bool listed = present(runs.list);
  for_packs(listed ? runs.list.rows : 1, listed ? runs.longest : cols, [&](int64_t run, int64_t col, int count) {
    if (listed) count = min(count, entry(runs.list, 2 * run + 1) - static_cast<int>(col));
    if (count > 0) body(run, col, col + (listed ? entry(runs.list, 2 * run) : 0), count);
  });
}

Grid runs_grid(const Queue& queue, const Runs& runs, int64_t cols) {
  return runs.list ? pack_grid(queue, runs.list.rows, runs.longest) : pack_grid(queue, 1, cols);
}

// At most the bytes that an op moves, if it moves `bytes_each` for each element of its runs.
std::optional<int64_t> runs_bytes(const Runs& runs, int64_t bytes_each) {
  return runs.list ? std::optional(runs.list.rows * runs.longest * bytes_each) : std::nullopt;
}

// judge_update() of scalar_rules.h, in one thread.
__global__ void judge(const JudgeUpdate op) {
  float squares = 0, loss = 0;
  for (int64_t rank = 0; rank < op.totals.rows; ++rank) {
    squares += *at<float>(op.totals, rank, 0);
    loss += *at<float>(op.totals, rank, 1);
  }
  judge_update(*at<StepState>(op.state, 0), op.rules, squares, loss);
}

// The formula of AdamW in ops.h. 1 - beta^t is -expm1(t log beta), which keeps its digits when beta is near 1.
__global__ void adam(const AdamW op, const float log_beta1, const float log_beta2) {
  const StepState state = *at<StepState>(op.state, 0);
  if (state.skip != 0) return;
  const auto steps = static_cast<float>(state.adam_steps);
  const float step = -op.rate / expm1f(steps * log_beta1), v_scale = -1 / expm1f(steps * log_beta2);
  for_runs(op.runs, op.master.cols, [&](int64_t, int64_t, int64_t col, int count) {
    const Floats gradient = read<float>(op.gradient, 0, col, count);
    Floats m = read<float>(op.m, 0, col, count), v = read<float>(op.v, 0, col, count);
    Floats master = read<float>(op.master, 0, col, count);
#pragma unroll
    for (int i = 0; i < pack_size; ++i) {
      const float g = gradient[i] * state.gradient_factor;
      m[i] = op.beta1 * m[i] + (1 - op.beta1) * g;
      v[i] = op.beta2 * v[i] + (1 - op.beta2) * g * g;
      master[i] = master[i] * (1 - op.rate * op.decay) - step * __fdividef(m[i], sqrtf(v[i] * v_scale) + op.epsilon);
    }
    write<float>(op.m, 0, col, count, m);
    write<float>(op.v, 0, col, count, v);
    write<float>(op.master, 0, col, count, master);
    if (op.weights.data != op.master.data) write_any(op.weights, 0, col, count, master);
  });
}

// The formula of Momentum in ops.h.
__global__ void momentum(const Momentum op) {
  const StepState state = *at<StepState>(op.state, 0);
  for_runs(op.runs, op.m.cols, [&](int64_t run, int64_t own_col, int64_t col, int count) {
    if (state.skip != 0) return write_any(op.out, run, own_col, count, {});
    Floats g = read<float>(op.gradient, 0, col, count), m = read<float>(op.m, 0, col, count);
    for (int i = 0; i < pack_size; ++i) {
      m[i] = op.beta * m[i] + g[i] * state.gradient_factor;
      g[i] = g[i] * state.gradient_factor + op.beta * m[i];
    }
    write<float>(op.m, 0, col, count, m);
    write_any(op.out, run, own_col, count, g);
  });
}

// The formula of Blend in ops.h.
__global__ void blend(const Blend op) {
  for_packs(op.out.rows, op.out.cols, [&](int64_t r, int64_t col, int count) {
    const int matrix = static_cast<int>(r) / static_cast<int>(op.out.cols);
    const int64_t diagonal = r - matrix * op.out.cols;
    const float scale = present(op.squares) ? __expf(op.power * logf(*at<float>(op.squares, 0, matrix) + 1e-30F)) : 1;
    const Floats b = read_any(op.b, r, col, count);
    Floats a = read<float>(op.a, r, col, count);
    for (int i = 0; i < pack_size; ++i)
      a[i] = scale * (op.of_a * a[i] + op.of_b * b[i] + (col + i == diagonal ? op.diagonal : 0));
    write_any(op.out, r, col, count, a);
  });
}

// The formula of Descend in ops.h.
__global__ void descend(const Descend op) {
  if (at<StepState>(op.state, 0)->skip != 0) return;
  for_runs(op.runs, op.master.cols, [&](int64_t run, int64_t own_col, int64_t col, int count) {
    const Floats direction = read_any(op.direction, run, own_col, count);
    Floats master = read<float>(op.master, 0, col, count);
    for (int i = 0; i < pack_size; ++i) master[i] = op.kept * master[i] - op.rate * direction[i];
    write<float>(op.master, 0, col, count, master);
    write_any(op.weights, 0, col, count, master);
  });
}

// out = scale (a - b).
__global__ void difference(const Difference op) {
  for_packs(1, op.out.cols, [&](int64_t, int64_t col, int count) {
    const Floats b = read<float>(op.b, 0, col, count);
    Floats a = read_any(op.a, 0, col, count);
    for (int i = 0; i < pack_size; ++i) a[i] = (a[i] - b[i]) * op.scale;
    write<float>(op.out, 0, col, count, a);
  });
}

}  // namespace

const void* sample_kernel() { return reinterpret_cast<const void*>(&judge); }

void run_zero(Queue& queue, void* first, int64_t bytes) {
  launch(queue, {.name = "zero", .bytes = bytes}, pack_grid(queue, 1, bytes / 2), zero, static_cast<__half*>(first),
         bytes / 2);
}

void run(Queue& queue, const Copy& op) {
  const int64_t rows = op.out_rows ? op.out_rows.rows : op.out.rows;
  const int64_t bytes = rows * op.out.cols * (size_of(op.in.type) + size_of(op.out.type));
  launch(queue, {"copy", {op.in, op.in_rows, op.out_rows}, {op.out}, 0, bytes}, pack_grid(queue, rows, op.out.cols),
         copy, op, rows);
}

void run(Queue& queue, const SumRows& op) {
  launch(queue, {"sum_rows", {op.parts}, {op.out}}, pack_grid(queue, 1, op.out.cols), sum_rows, op);
}

void run(Queue& queue, const SumSquares& op) {
  if (op.values.rows > 1) {
    return launch(queue, {"sum_squares", {op.values}, {op.total}},
                  {extent(op.values.rows), extent(pack_threads), reduce_x_bytes}, sum_squares_of_rows, op);
  }
  Grid grid = pack_grid(queue, 1, op.values.cols);
  grid.blocks.x =
      std::min({static_cast<int>(grid.blocks.x), 8 * queue.gpu().multiprocessors, Queue::Tally::most_blocks});
  grid.shared_bytes = reduce_x_bytes;
  launch(queue, {"sum_squares", {op.values}, {op.total}}, grid, sum_squares, op, queue.tally());
}

void run(Queue& queue, const JudgeUpdate& op) {
  launch(queue, {"judge", {op.totals, op.state}, {op.state}}, {extent(1), extent(1)}, judge, op);
}

void run(Queue& queue, const AdamW& op) {
  launch(queue,
         {"adam",
          {op.gradient, op.m, op.v, op.master, op.state, op.runs.list},
          {op.m, op.v, op.master, op.weights},
          0,
          runs_bytes(op.runs, 30)},
         runs_grid(queue, op.runs, op.master.cols), adam, op, std::log(op.beta1), std::log(op.beta2));
}

void run(Queue& queue, const Momentum& op) {
  launch(queue, {"momentum", {op.gradient, op.m, op.state, op.runs.list}, {op.m, op.out}, 0, runs_bytes(op.runs, 14)},
         runs_grid(queue, op.runs, op.m.cols), momentum, op);
}

void run(Queue& queue, const Blend& op) {
  launch(queue, {"blend", {op.a, op.b, op.squares}, {op.out}}, pack_grid(queue, op.out.rows, op.out.cols), blend, op);
}

void run(Queue& queue, const Descend& op) {
  launch(queue,
         {"descend",
          {op.direction, op.master, op.state, op.runs.list},
          {op.master, op.weights},
          0,
          runs_bytes(op.runs, 12)},
         runs_grid(queue, op.runs, op.master.cols), descend, op);
}

void run(Queue& queue, const Difference& op) {
  launch(queue, {"difference", {op.a, op.b}, {op.out}}, pack_grid(queue, 1, op.out.cols), difference, op);
}

}  // namespace nmt::device::cuda
