// Bias, dropout, residual and layer norm in one pass over memory, forward and backward.
//
// The threads along x share a row, and each keeps one pack of it in registers. Rows too wide for that are gone round
// again, and their further packs come back from the cache. The threads along y take neighbouring rows.
#include "device/cuda/launch.cuh"
#include "device/cuda/reduce.cuh"

namespace nmt::device::cuda {
namespace {

constexpr int most_threads = 512;

dim3 row_threads(int64_t cols, int64_t wanted) {
  const int64_t x = std::min<int64_t>(round_up(divide_up(cols, pack_size), warp_size), most_threads);
  return extent(x, std::max<int64_t>(1, wanted / x));
}

// The formula of AddNorm in ops.h, a row for each y of each block.
template <class T>
__global__ void __launch_bounds__(most_threads) add_norm(const AddNorm op, const bool write_sum) {
  const int64_t r = int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
  const int cols = r < op.sum.rows ? static_cast<int>(op.sum.cols) : 0;
  const int own = static_cast<int>(threadIdx.x) * pack_size, step = static_cast<int>(blockDim.x) * pack_size;
  const float per_column = 1.0F / static_cast<float>(op.sum.cols);

  Pack<T> held{};
  float total = 0;
#pragma unroll 1
  for (int col = own; col < cols; col += step) {
    const uint32_t key = Dropper::key(op.dropout, r);
    const Pack<T> branch = fetch<T>(op.branch, r, col, cols - col),
                  residual = fetch<T>(op.residual, r, col, cols - col);
    Floats x = read<T>(op.bias, 0, col, cols - col);
    x += widen(branch);
    x = Dropper(op.dropout, key)(x, col);
    x += widen(residual);
    const Pack<T> sum = narrow<T>(x);
    if (write_sum) store(at<T>(op.sum, r, col), sum, cols - col);
    if (col == own) held = sum;
    for (const float value : widen(sum).values) total += value;
  }
  const float mean = op.centred ? reduce_x(total, Plus{}) * per_column : 0;

  const auto sum_at = [&](int col) { return widen(col == own ? held : fetch<T>(op.sum, r, col, cols - col)); };
  float squares = 0;
#pragma unroll 1
  for (int col = own; col < cols; col += step) {
    const Floats x = sum_at(col);
    for (int i = 0; i < pack_size; ++i) squares += col + i < cols ? (x[i] - mean) * (x[i] - mean) : 0;
  }
  const float inverse = rsqrtf(reduce_x(squares, Plus{}) * per_column + op.epsilon);

#pragma unroll 1
  for (int col = own; col < cols; col += step) {
    const Floats gain = read<T>(op.gain, 0, col, cols - col), shift = read<T>(op.shift, 0, col, cols - col);
    Floats x = sum_at(col);
    for (int i = 0; i < pack_size; ++i) x[i] = (x[i] - mean) * inverse * gain[i] + shift[i];
    write<T>(op.normed, r, col, cols - col, x);
  }
  if (own == 0 && cols > 0) *at<float>(op.statistics, r, 0) = mean, *at<float>(op.statistics, r, 1) = inverse;
}

// What the backward kernel reads for one pack of one row.
template <class T>
struct Arrival {
  Pack<T> d_normed, d_carried, sum;
  float mean, inverse;
  uint32_t key;
};

// With u the normalised sum, d the gradient of `normed` and g = gain d: d_sum = (g - mean(g) - u mean(g u)) /
// deviation. One block stays on each multiprocessor, and loads its next rows while it works on these. It leaves its
// column sums of d u, d and d_branch side by side in its row of `parts`. Without `read_carried`, d_carried counts as
// zeros.
template <class T>
__global__ void __launch_bounds__(most_threads, 1)
    add_norm_backward(const AddNormBackward op, const Tensor parts, const bool read_carried) {
  const int width = static_cast<int>(op.sum.cols), pitch = static_cast<int>(parts.cols / 3);
  const int own = static_cast<int>(threadIdx.x) * pack_size, step = static_cast<int>(blockDim.x) * pack_size;
  const int rows = static_cast<int>(op.sum.rows), row_step = static_cast<int>(gridDim.x * blockDim.y);
  const float per_column = 1.0F / static_cast<float>(width);
  float* const block_sums = at<float>(parts, blockIdx.x);

  const auto arrival = [&](int r, int col) {
    if (r >= rows) return Arrival<T>{};
    return Arrival<T>{fetch<T>(op.d_normed, r, col, width - col),
                      fetch<T>(op.d_carried, r, col, read_carried ? width - col : 0),
                      fetch<T>(op.sum, r, col, width - col),
                      *at<float>(op.statistics, r, 0),
                      *at<float>(op.statistics, r, 1),
                      Dropper::key(op.dropout, r)};
  };
  const auto unpack = [&](const Arrival<T>& in, Floats& d, Floats& u) {
    d = widen(in.d_normed), u = widen(in.sum);
    if (op.carried_is_normed) d += widen(in.d_carried);
    for (float& x : u.values) x = (x - in.mean) * in.inverse;
  };
  Floats own_sums[3]{};
  const auto add_to_sums = [&](int which, int col, Floats terms, bool is_first) {
    if (col == own) return own_sums[which] += terms;
    if (!is_first) terms += widen(load_whole(block_sums + which * pitch + col));
    store_whole(block_sums + which * pitch + col, narrow<float>(terms));
  };

  const int y = static_cast<int>(threadIdx.y), start = static_cast<int>(blockIdx.x * blockDim.y);
  Arrival<T> next = arrival(start + y, own);
#pragma unroll 1
  for (int first = start; first < rows; first += row_step) {
    const int r = first + y, cols = r < rows ? width : 0;
    Arrival<T> in = next;
    next = arrival(r + row_step, own);
    float2 means{0, 0};
    const auto add_to_means = [&](const Arrival<T>& from, int col) {
      Floats d, u;
      unpack(from, d, u);
      const Floats gain = read<T>(op.gain, 0, col, cols - col);
      for (int i = 0; i < pack_size; ++i) means.x += d[i] * gain[i], means.y += d[i] * gain[i] * u[i];
    };
    add_to_means(in, own);
    if (width > step) {
#pragma unroll 1
      for (int col = own + step; col < cols; col += step) add_to_means(arrival(r, col), col);
      in = arrival(r, own);  // again, so that it needs no registers during that loop
    }
    means = reduce_x(float2{op.centred ? means.x * per_column : 0, means.y * per_column}, Plus{});
#pragma unroll 1
    for (int col = own; col < cols; col += step) {
      if (col != own) in = arrival(r, col);
      Floats d, u, d_sum = read<T>(op.gain, 0, col, cols - col);
      unpack(in, d, u);
      for (int i = 0; i < pack_size; ++i) {
        d_sum[i] = (d[i] * d_sum[i] - means.x - u[i] * means.y) * in.inverse;
        u[i] *= d[i];
      }
      add_to_sums(0, col, u, first == start);
      add_to_sums(1, col, d, first == start);
      if (!op.carried_is_normed) d_sum += widen(in.d_carried);
      write<T>(op.d_carried, r, col, cols - col, d_sum);
      d_sum = Dropper(op.dropout, in.key)(d_sum, col);
      write<T>(op.d_normed, r, col, cols - col, d_sum);
      add_to_sums(2, col, d_sum, first == start);
    }
  }
#pragma unroll
  for (int which = 0; which < 3; ++which) {
    const Floats sums = sum_y(own_sums[which]);
    if (y == 0 && own < width) store_whole(block_sums + which * pitch + own, narrow<float>(sums));
  }
}

}  // namespace

void run(Queue& queue, const AddNorm& op) {
  const bool write_sum = op.bias || op.residual || op.dropout.rate > 0 || op.sum.data != op.branch.data;
  const dim3 threads = row_threads(op.sum.cols, 128);
  launch(queue,
         {"add_norm",
          {op.branch, op.bias, op.residual, op.gain, op.shift, op.dropout.row_keys},
          {write_sum ? op.sum : Tensor{}, op.normed, op.statistics}},
         {extent(divide_up(op.sum.rows, threads.y)), threads, reduce_x_bytes}, NMT_KERNEL_FOR(op.sum.type, add_norm),
         op, write_sum);
}

void run(Queue& queue, const AddNormBackward& op) {
  Backlog& backlog = queue.backlog();
  const dim3 threads = row_threads(op.sum.cols, most_threads);
  const int64_t pitch = round_up(op.sum.cols, 64);
  // NCCL may hold some multiprocessors. Shorter blocks then spread over the others, where whole ones would take twice
  // as long.
  const int64_t wanted = (queue.gpu().watch_link ? 4 : 1) * queue.gpu().multiprocessors;
  const int64_t blocks = std::min({divide_up(op.sum.rows, threads.y), wanted, Backlog::room_floats / (3 * pitch)});
  const Tensor parts = backlog.take_room(blocks, 3 * pitch);
  const bool read_carried = !backlog.take_over_zeros(op.d_carried);
  launch(queue,
         {"add_norm_backward",
          {op.d_normed, read_carried ? op.d_carried : Tensor{}, op.sum, op.statistics, op.gain, op.dropout.row_keys},
          {op.d_normed, op.d_carried, parts}},
         {extent(blocks), threads, threads.x * threads.y * sum_y_bytes_a_thread},
         NMT_KERNEL_FOR(op.sum.type, add_norm_backward), op, parts, read_carried);
  backlog.add_rows(op.d_gain, parts.col_range(0, pitch));
  backlog.add_rows(op.d_shift, parts.col_range(pitch, pitch));
  backlog.add_rows(op.d_bias, parts.col_range(2 * pitch, pitch));
}

}  // namespace nmt::device::cuda
