// The embedding, dropout, and the column sums that make the gradients of biases.
#include "device/cuda/launch.cuh"
#include "device/cuda/reduce.cuh"

namespace nmt::device::cuda {
namespace {

// A kernel that sums columns has blocks of 32 x 8 threads: a slab of 256 columns, and a warp for every eighth row.
constexpr int slab_cols = warp_size * pack_size, slab_warps = 8;

Grid slab_grid(int64_t x_blocks, int64_t cols) {
  return {extent(x_blocks, divide_up(cols, slab_cols)), extent(warp_size, slab_warps),
          warp_size * slab_warps * sum_y_bytes_a_thread};
}

NMT_DEVICE int slab_col() { return static_cast<int>(blockIdx.y * slab_cols + threadIdx.x * pack_size); }

// out[r] = drop(scale table[ids[r]] + position_table[positions[r]]), a pack a thread.
__global__ void embed(const Embed op) {
  for_packs(op.out.rows, op.out.cols, [&](int64_t r, int64_t col, int count) {
    const int32_t id = entry(op.ids, r), position = present(op.position_table) ? entry(op.positions, r) : 0;
    const Dropper drop(op.dropout, Dropper::key(op.dropout, r));
    Floats values = read<float>(op.position_table, position, col, count);
    const Floats row = read_any(op.table, id, col, count);
    for (int i = 0; i < pack_size; ++i) values[i] += op.scale * row[i];
    write_any(op.out, r, col, count, drop(values, col));
  });
}

// d_table[id] += scale (the sum of drop(d_out[r]) over the rows with that id). There is a block for each place in
// `by_id`, and the one at an id's first place does all its rows, so no atomics are needed. As a common id has hundreds,
// each warp looks up 32 of them at a time.
__global__ void embed_backward(const EmbedBackward op) {
  const int64_t start = blockIdx.x;
  const int32_t id = entry(op.ids, entry(op.by_id, start));
  if (start > 0 && entry(op.ids, entry(op.by_id, start - 1)) == id) return;
  const int col = slab_col(), count = static_cast<int>(op.d_out.cols) - col;
  Floats sum{};
  int found = warp_size;
  for (int64_t place = start + threadIdx.y + threadIdx.x * slab_warps; found == warp_size;
       place += warp_size * slab_warps) {
    const int32_t own_row = place < op.by_id.rows ? entry(op.by_id, place) : -1;
    found = __popc(__ballot_sync(all_lanes, own_row >= 0 && entry(op.ids, own_row) == id));
#pragma unroll 1
    for (int lane = 0; lane < found; ++lane) {
      const int32_t r = __shfl_sync(all_lanes, own_row, lane);
      const uint32_t key = Dropper::key(op.dropout, r);
      sum += Dropper(op.dropout, key)(read_any(op.d_out, r, col, count), col);
    }
  }
  sum = sum_y(sum);
  if (threadIdx.y != 0) return;
  Floats total = read<float>(op.d_table, id, col, count);
  for (int i = 0; i < pack_size; ++i) total[i] += op.scale * sum[i];
  write<float>(op.d_table, id, col, count, total);
}

// values = scale drop(values), a pack a thread.
__global__ void apply_dropout(const ApplyDropout op) {
  for_packs(op.values.rows, op.values.cols, [&](int64_t r, int64_t col, int count) {
    const uint32_t key = Dropper::key(op.dropout, r);
    Floats values = read_any(op.values, r, col, count);
    for (float& value : values.values) value *= op.scale;
    write_any(op.values, r, col, count, Dropper(op.dropout, key)(values, col));
  });
}

// d_out = activated > 0 ? scale d_out : 0, if asked; parts[block] = the sum of the block's rows of d_out.
template <class T>
__global__ void bias_backward(const BiasBackward op, const Tensor parts) {
  const int col = slab_col(), count = static_cast<int>(op.d_out.cols) - col;
  Floats sum{};
#pragma unroll 1
  for (int64_t r = blockIdx.x * slab_warps + threadIdx.y; r < op.d_out.rows; r += gridDim.x * slab_warps) {
    const Pack<T> arriving = fetch<T>(op.d_out, r, col, count), activated = fetch<T>(op.activated, r, col, count);
    Floats d = widen(arriving);
    if (present(op.activated)) {
      const Floats gate = widen(activated);
      for (int i = 0; i < pack_size; ++i) d[i] = gate[i] > 0 ? d[i] * op.scale : 0;
      write<T>(op.d_out, r, col, count, d);
    }
    sum += d;
  }
  sum = sum_y(sum);
  if (threadIdx.y == 0) write<float>(parts, blockIdx.x, col, count, sum);
}

// The formula of PartialSum, with blockIdx.x choosing one of the list.
__global__ void add_partial_sums(const PartialSums sums) {
  const PartialSum job = sums.list[blockIdx.x];
  if (static_cast<int>(blockIdx.y) * slab_cols >= job.cols) return;
  const int col = slab_col(), count = job.cols - col;
  Floats sum{};
#pragma unroll 2
  for (int64_t r = threadIdx.y; r < job.rows; r += slab_warps)
    sum += widen(load(job.parts + r * job.stride + col, count));
  sum = sum_y(sum);
  if (threadIdx.y != 0) return;
  if (!job.overwrite) sum += widen(load(job.total + col, count));
  store(job.total + col, narrow<float>(sum), count);
}

}  // namespace

// The bytes of the two embedding kernels count a row of the table for each token, as if no id came twice.
void run(Queue& queue, const Embed& op) {
  const int64_t bytes = 2 * op.out.bytes() + op.position_table.bytes() + 3 * op.ids.bytes();
  launch(queue, {"embed", {op.table, op.ids, op.position_table, op.positions, op.dropout.row_keys}, {op.out}, 0, bytes},
         pack_grid(queue, op.out.rows, op.out.cols), embed, op);
}

void run(Queue& queue, const EmbedBackward& op) {
  const int64_t bytes = op.d_out.bytes() + 8 * std::min(op.d_out.size(), op.d_table.size()) + 3 * op.ids.bytes();
  launch(queue, {"embed_backward", {op.d_out, op.ids, op.by_id, op.dropout.row_keys}, {op.d_table}, 0, bytes},
         slab_grid(op.d_out.rows, op.d_out.cols), embed_backward, op);
}

void run(Queue& queue, const ApplyDropout& op) {
  launch(queue, {"apply_dropout", {op.values, op.dropout.row_keys}, {op.values}},
         pack_grid(queue, op.values.rows, op.values.cols), apply_dropout, op);
}

void run(Queue& queue, const BiasBackward& op) {
  const int64_t filling = divide_up(8 * queue.gpu().multiprocessors, divide_up(op.d_out.cols, slab_cols));
  const int64_t blocks = std::min(divide_up(op.d_out.rows, 4 * slab_warps), filling);
  const Tensor parts = queue.backlog().take_room(blocks, op.d_out.cols);
  launch(queue, {"bias_backward", {op.d_out, op.activated}, {op.activated ? op.d_out : Tensor{}, parts}},
         slab_grid(blocks, op.d_out.cols), NMT_KERNEL_FOR(op.d_out.type, bias_backward), op, parts);
  queue.backlog().add_rows(op.d_bias, parts);
}

void run(Queue& queue, const PartialSums& sums) {
  int64_t widest = 0, floats = 0;
  for (int i = 0; i < sums.count; ++i) {
    const PartialSum& sum = sums.list[i];
    widest = std::max<int64_t>(widest, sum.cols);
    floats += int64_t{sum.cols} * (sum.rows + (sum.overwrite ? 1 : 2));
  }
  launch(queue, {"add_partial_sums", {}, {}, 0, 4 * floats}, slab_grid(sums.count, widest), add_partial_sums, sums);
}

}  // namespace nmt::device::cuda
