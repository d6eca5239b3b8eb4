// All the time steps of a narrow LSTM layer in one kernel, as sentences never wait for each other.
//
// A block takes 16 slots in the direction blockIdx.y. A thread keeps one pack of units of one slot in registers, and a
// warp multiplies for 16 units on tensor cores. The weights stay in shared memory where the card has room for them.
#include "device/cuda/launch.cuh"
#include "device/cuda/lstm_cell.cuh"
#include "device/cuda/tile.cuh"

namespace nmt::device::cuda {
namespace {

constexpr int block_slots = fragment_size, most_units = 128, most_recurrence_threads = 2 * most_units;

// 16 bytes after each row spread the rows over the banks.
constexpr int64_t operand_and_sums_bytes(int64_t n) { return block_slots * (4 * (4 * n + 4) + 2 * (4 * n + 8)); }
constexpr int64_t weights_bytes(int64_t n) { return 2 * 4 * n * (n + 8); }

// What both kernels need, with the gates, old_c and weights of the two directions.
struct Layer {
  Tensor sentences, weights, gates, old_c;
  bool keep_weights;
};

// A thread's place in the layer, and the block's shared memory.
template <class T>
struct Walker {
  int n, way, row, col, slot, first_token = 0, length = 0, steps;
  int weights_pitch;
  const T* weights;

  NMT_DEVICE explicit Walker(const Layer& layer)
      : n(static_cast<int>(layer.weights.cols)),
        way(static_cast<int>(blockIdx.y)),
        row(static_cast<int>(threadIdx.x) / (n / pack_size)),
        col(static_cast<int>(threadIdx.x) % (n / pack_size) * pack_size),
        slot(static_cast<int>(blockIdx.x) * block_slots + row),
        steps(*at<int32_t>(layer.sentences, slot - row, 1)),
        weights_pitch(n),
        weights(at<const T>(layer.weights, way * 4 * n)) {
    if (slot < layer.sentences.rows) {
      first_token = *at<int32_t>(layer.sentences, slot, 0), length = *at<int32_t>(layer.sentences, slot, 1);
    }
    if (!layer.keep_weights) return;
    T* const kept = operand(block_slots);
#pragma unroll 4
    for (int r = row; r < 4 * n; r += block_slots)
      store_whole(kept + r * (n + 8) + col, load_whole(weights + r * n + col));
    weights = kept, weights_pitch = n + 8;
  }

  // The elements of the states that this thread has.
  NMT_DEVICE int count() const { return length > 0 ? pack_size : 0; }
  NMT_DEVICE int token(int step) const { return first_token + (way == 0 ? step : length - 1 - step); }

  NMT_DEVICE float* sums(int r) const { return reinterpret_cast<float*>(shared_memory) + r * (4 * n + 4); }
  NMT_DEVICE T* operand(int r) const { return reinterpret_cast<T*>(sums(block_slots)) + r * (4 * n + 8); }
  NMT_DEVICE Floats own_sums(int gate) const { return widen(load_whole(sums(row) + gate * n + col)); }

  // Forward: sums = h weights', from the first n columns of the operand. Backward: each gate's block of the sums is its
  // block of the operand times its rows of the weights. The block calls it between writing the one and reading the
  // other.
  template <bool forward>
  NMT_DEVICE void multiply() const {
    __syncthreads();
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 700
    namespace wmma = nvcuda::wmma;
    constexpr int f = fragment_size;
    const int unit = static_cast<int>(threadIdx.x) / warp_size * f;
    wmma::fragment<wmma::accumulator, f, f, f, float> totals[4];
    for (auto& total : totals) wmma::fill_fragment(total, 0.0F);
#pragma unroll 1
    for (int k = 0; k < n; k += f) {
      wmma::fragment<wmma::matrix_a, f, f, f, T, wmma::row_major> left;
#pragma unroll
      for (int gate = 0; gate < 4; ++gate) {
        wmma::fragment<wmma::matrix_b, f, f, f, T, std::conditional_t<forward, wmma::col_major, wmma::row_major>> right;
        if (gate == 0 || !forward) wmma::load_matrix_sync(left, operand(0) + gate * n + k, 4 * n + 8);
        const T* const corner = weights + (gate * n + (forward ? unit : k)) * weights_pitch + (forward ? k : unit);
        wmma::load_matrix_sync(right, corner, weights_pitch);
        wmma::mma_sync(totals[gate], left, right, totals[gate]);
      }
    }
#pragma unroll
    for (int gate = 0; gate < 4; ++gate) {
      wmma::store_matrix_sync(sums(0) + gate * n + unit, totals[gate], 4 * n + 4, wmma::mem_row_major);
    }
#endif
    __syncthreads();
  }
};

// The formula of LstmSteps in ops.h. Direction d writes the d-th run of rows of `outs`.
template <class T>
__global__ void __launch_bounds__(most_recurrence_threads, 1)
    lstm_steps(const Layer layer, const LstmSteps op, const Tensor outs) {
  if constexpr (can_multiply<T>) {
    const Walker<T> me(layer);
    const Tensor h_states = me.way == 0 ? op.h[0] : op.h[1], c_states = me.way == 0 ? op.c[0] : op.c[1];
    Pack<T> h = fetch<T>(h_states, me.slot, me.col, me.count());
    Floats c = read<float>(c_states, me.slot, me.col, me.count());
#pragma unroll 1
    for (int step = 0; step < me.steps; ++step) {
      const int r = me.token(step), count = step < me.length ? pack_size : 0, first = me.way * 4 * me.n + me.col;
      Pack<T> inputs[4];  // asked for now, so that they arrive during the multiplication
#pragma unroll
      for (int gate = 0; gate < 4; ++gate) inputs[gate] = fetch<T>(layer.gates, r, first + gate * me.n, count);
      store_whole(me.operand(me.row) + me.col, h);
      me.template multiply<true>();
      if (count == 0) continue;
      store(at<T>(op.old_h, r, me.way * me.n + me.col), h, count);
      write<float>(layer.old_c, r, me.way * me.n + me.col, count, c);
      h = narrow<T>(advance_cell(c, [&](int gate) {
        Floats sums = widen(inputs[gate]);
        sums += me.own_sums(gate);
        const Floats opened = open_gate(sums, gate);
        write<T>(layer.gates, r, first + gate * me.n, count, opened);
        return opened;
      }));
      store(at<T>(outs, me.way * op.out.rows + r, me.col), h, count);
    }
    store(at<T>(h_states, me.slot, me.col), h, me.count());
    write<float>(c_states, me.slot, me.col, me.count(), c);
  }
}

// The formula of LstmStepsBackward in ops.h.
template <class T>
__global__ void __launch_bounds__(most_recurrence_threads, 1)
    lstm_steps_backward(const Layer layer, const LstmStepsBackward op) {
  if constexpr (can_multiply<T>) {
    const Walker<T> me(layer);
    const Tensor h_states = me.way == 0 ? op.d_h[0] : op.d_h[1], c_states = me.way == 0 ? op.d_c[0] : op.d_c[1];
    const int first = me.way * 4 * me.n + me.col;
    Floats d_h = read<T>(h_states, me.slot, me.col, me.count());
    Floats d_c = read<float>(c_states, me.slot, me.col, me.count());
    Pack<T> opened[4], d_out;
    Pack<float> old_c;
    const auto ask_for = [&](int step) {
      const int r = me.token(step), count = step >= 0 && step < me.length ? pack_size : 0;
#pragma unroll
      for (int gate = 0; gate < 4; ++gate) opened[gate] = fetch<T>(layer.gates, r, first + gate * me.n, count);
      d_out = fetch<T>(op.d_out, r, me.col, count);
      old_c = fetch<float>(layer.old_c, r, me.way * me.n + me.col, count);
    };
    ask_for(me.steps - 1);
#pragma unroll 1
    for (int step = me.steps - 1; step >= 0; --step) {
      const bool running = step < me.length;
      Floats gates[4];
#pragma unroll
      for (int gate = 0; gate < 4; ++gate) gates[gate] = widen(opened[gate]);
      d_h += widen(d_out);
      if (running) reverse_cell(gates, d_c, d_h, widen(old_c));
#pragma unroll
      for (int gate = 0; gate < 4; ++gate) {
        const Pack<T> d_sums = narrow<T>(gates[gate]);
        store_whole(me.operand(me.row) + gate * me.n + me.col, d_sums);
        if (running) store(at<T>(layer.gates, me.token(step), first + gate * me.n), d_sums, pack_size);
      }
      ask_for(step - 1);
      me.template multiply<false>();
      if (!running) continue;
      d_h = me.own_sums(0);
      for (int gate = 1; gate < 4; ++gate) d_h += me.own_sums(gate);
    }
    write<T>(h_states, me.slot, me.col, me.count(), d_h);
    write<float>(c_states, me.slot, me.col, me.count(), d_c);
  }
}

Layer layer_of(const Queue& queue, const Recurrence& layer) {
  const int64_t n = layer.weights.cols;
  return {layer.times->sentences, layer.weights, layer.gates, layer.old_c,
          operand_and_sums_bytes(n) + weights_bytes(n) <= queue.gpu().shared_limit};
}

Grid recurrence_grid(const Layer& layer, int directions) {
  const int64_t n = layer.weights.cols;
  return {extent(divide_up(layer.sentences.rows, block_slots), directions), extent(block_slots * n / pack_size),
          operand_and_sums_bytes(n) + (layer.keep_weights ? weights_bytes(n) : 0)};
}

}  // namespace

bool fits_one_kernel(const Queue& queue, const Recurrence& layer) {
  const Tensor& weights = layer.weights;
  const bool on_tensor_cores =
      weights.type != DType::f32 && queue.gpu().code_capability >= (weights.type == DType::f16 ? 70 : 80);
  return on_tensor_cores && weights.cols <= most_units && weights.cols % fragment_size == 0 &&
         weights.stride == weights.cols && reinterpret_cast<uintptr_t>(weights.data) % 32 == 0;
}

void run_in_one_kernel(Queue& queue, const LstmSteps& op, const Tensor& outs) {
  const Layer layer = layer_of(queue, op.layer);
  launch(queue,
         {"lstm_steps",
          {layer.sentences, layer.weights, layer.gates},
          {op.h[0], op.h[1], op.c[0], op.c[1], layer.gates, op.old_h, layer.old_c, outs},
          op.layer.flops()},
         recurrence_grid(layer, op.layer.directions),
         op.out.type == DType::f16 ? &lstm_steps<__half> : &lstm_steps<__nv_bfloat16>, layer, op, outs);
}

void run_in_one_kernel(Queue& queue, const LstmStepsBackward& op) {
  const Layer layer = layer_of(queue, op.layer);
  launch(queue,
         {"lstm_steps_backward",
          {layer.sentences, layer.weights, layer.gates, layer.old_c, op.d_out},
          {op.d_h[0], op.d_h[1], op.d_c[0], op.d_c[1], layer.gates},
          op.layer.flops()},
         recurrence_grid(layer, op.layer.directions),
         op.d_out.type == DType::f16 ? &lstm_steps_backward<__half> : &lstm_steps_backward<__nv_bfloat16>, layer, op);
}

}  // namespace nmt::device::cuda
