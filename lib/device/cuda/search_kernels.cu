// The kernels that turn a decoding step's logits into its few results, so that only those go to the host.
#include <climits>

#include "device/cuda/logits.cuh"

namespace nmt::device::cuda {
namespace {

// The formula of Softmax in ops.h, a block for each row.
__global__ void __launch_bounds__(most_logit_threads) softmax(const Softmax op) {
  const int64_t r = blockIdx.x;
  const int cols = static_cast<int>(op.logits.cols);
  const int own = static_cast<int>(threadIdx.x) * pack_size, step = static_cast<int>(blockDim.x) * pack_size;
  Powers powers;
  for (int col = own; col < cols; col += step) powers.include(read<float>(op.logits, r, col, cols - col), cols - col);
  powers = powers.over_block();
  const float slope = op.weight / powers.total;
  for (int col = own; col < cols; col += step) {
    const Floats x = read<float>(op.logits, r, col, cols - col);
    Floats out = read<float>(op.out, r, col, op.accumulate ? cols - col : 0);
    for (int i = 0; i < pack_size; ++i) out[i] += slope * __expf(x[i] - powers.most);
    write<float>(op.out, r, col, cols - col, out);
  }
}

// NaN stays NaN.
NMT_DEVICE float log_of_probability(float p) { return logf(p < FLT_MIN ? FLT_MIN : p); }

// TopK keeps a tournament in its room: for each row its best candidate and log-sum, and then the best of each chunk of
// columns. Taking a candidate out then costs one chunk and one row of the tournament, however many are taken.
constexpr int top_chunk = warp_size * pack_size;
static_assert(top_k_room_words(top_chunk) == 6 && top_k_room_words(top_chunk + 1) == 8);

struct Candidate {
  float value;
  int32_t id;

  NMT_DEVICE static Candidate none() { return {-INFINITY, INT_MAX}; }
  NMT_DEVICE bool beats(const Candidate& other) const {
    return value > other.value || (value == other.value && id < other.id);
  }
};

struct Better {
  template <class Entry>
  NMT_DEVICE Entry operator()(const Entry& a, const Entry& b) const {
    return a.beats(b) ? a : b;
  }
};

NMT_DEVICE Candidate& best_of_row(const TopK& op, int64_t r) {
  return *reinterpret_cast<Candidate*>(at<float>(op.room, r));
}
NMT_DEVICE float& log_sum_of_row(const TopK& op, int64_t r) { return *at<float>(op.room, r, 2); }
NMT_DEVICE Candidate* bests_of_chunks(const TopK& op, int64_t r) {
  return reinterpret_cast<Candidate*>(at<float>(op.room, r, 4));
}

NMT_DEVICE float log_prob_of(const TopK& op, int64_t r, float value) {
  return op.probabilities ? log_of_probability(value) : value - log_sum_of_row(op, r);
}

// The best of a warp's packs, among those that `taken` beats. NaN is never the best.
NMT_DEVICE Candidate best_of_chunk(const TopK& op, const Floats& x, int col, const Candidate& taken) {
  Candidate best = Candidate::none();
  for (int i = 0; i < pack_size; ++i) {
    const Candidate seen{x[i], col + i};
    if (seen.id >= op.first_id && seen.id < op.values.cols && taken.beats(seen) && seen.beats(best)) best = seen;
  }
  return reduce_lanes(best, warp_size, Better{});
}

// Reads each row once, a block for each, to set up its tournament and its pinned result.
__global__ void __launch_bounds__(most_logit_threads) scan_rows(const TopK op) {
  const int64_t r = blockIdx.x;
  const int cols = static_cast<int>(op.values.cols), lane = static_cast<int>(threadIdx.x) % warp_size;
  const int step = static_cast<int>(blockDim.x) * pack_size;
  Powers powers;
  Candidate best = Candidate::none();
  int col = static_cast<int>(threadIdx.x) * pack_size;
  Floats next = read<float>(op.values, r, col, cols - col);
#pragma unroll 1
  for (; col - lane * pack_size < cols; col += step) {
    const Floats x = next;
    next = read<float>(op.values, r, col + step, cols - col - step);
    if (!op.probabilities) powers.include(x, cols - col);
    const Candidate of_chunk = best_of_chunk(op, x, col, {INFINITY, -1});
    if (lane == 0) bests_of_chunks(op, r)[col / top_chunk] = of_chunk;
    best = Better{}(best, of_chunk);
  }
  powers = powers.over_block();
  best = reduce_x(best, Better{});
  if (threadIdx.x != 0) return;
  best_of_row(op, r) = best;
  log_sum_of_row(op, r) = powers.most + logf(powers.total);
  *at<float>(op.pinned, r) = log_prob_of(op, r, *at<float>(op.values, r, op.pinned_id));
}

// A row's best candidate, as it competes with those of other rows.
struct Offer {
  double total;
  Candidate candidate;
  int32_t row;
  float log_prob;

  NMT_DEVICE bool beats(const Offer& other) const {
    return total > other.total || (total == other.total && row < other.row);
  }
};

constexpr int picking_warps = 4;

// The formula of TopK in ops.h, a warp for each group. An entry of the tournament is written and read by one lane
// alone.
__global__ void pick_best(const TopK op) {
  const int64_t group = int64_t{blockIdx.x} * picking_warps + threadIdx.y;
  if (group >= op.ids.rows) return;
  const int lane = static_cast<int>(threadIdx.x), cols = static_cast<int>(op.values.cols);
  const int first = present(op.groups) ? entry(op.groups, group) : static_cast<int>(group);
  const int end = present(op.groups) ? entry(op.groups, group + 1) : first + 1;
#pragma unroll 1
  for (int64_t place = 0; place < op.ids.cols; ++place) {
    Offer best{-INFINITY, {NAN, -1}, INT_MAX, NAN};
    for (int r = first + lane; r < end; r += warp_size) {
      const Candidate candidate = best_of_row(op, r);
      const float log_prob = log_prob_of(op, r, candidate.value);
      const Offer offer{(present(op.scores) ? static_cast<const double*>(op.scores.data)[r] : 0) + log_prob, candidate,
                        r, log_prob};
      if (candidate.id != INT_MAX && offer.beats(best)) best = offer;
    }
    best = reduce_lanes(best, warp_size, Better{});
    if (lane == 0) {
      *at<float>(op.log_probs, group, place) = best.log_prob;
      *at<int32_t>(op.ids, group, place) = best.candidate.id;
      if (present(op.parents)) *at<int32_t>(op.parents, group, place) = best.candidate.id < 0 ? first : best.row;
    }
    if (best.candidate.id < 0 || place + 1 == op.ids.cols) continue;
    const int chunk = best.candidate.id / top_chunk, col = chunk * top_chunk + lane * pack_size;
    const Candidate heir = best_of_chunk(op, read<float>(op.values, best.row, col, cols - col), col, best.candidate);
    Candidate* const chunks = bests_of_chunks(op, best.row);
    if (lane == chunk % warp_size) chunks[chunk] = heir;
    Candidate of_row = Candidate::none();
    for (int i = lane; i * top_chunk < cols; i += warp_size) of_row = Better{}(chunks[i], of_row);
    of_row = reduce_lanes(of_row, warp_size, Better{});
    if (lane == (best.row - first) % warp_size) best_of_row(op, best.row) = of_row;
  }
}

// The formula of Draw in ops.h, a block for each row. In each round its warps add up the parts of what is left.
__global__ void __launch_bounds__(most_logit_threads) draw(const Draw op) {
  const int64_t r = blockIdx.x;
  const DrawTurn& turn = *reinterpret_cast<const DrawTurn*>(at<int32_t>(op.turns, r));
  const float* const values = at<float>(op.values, r);
  const int cols = static_cast<int>(op.values.cols), thread = static_cast<int>(threadIdx.x);
  const bool ranked = present(op.ranked_ids);
  DrawRange range = ranked ? ranked_range(turn, values, cols, op.top_k) : DrawRange{0, cols};
  if (turn.must_end != 0) range = {ranked ? 0 : op.end_id, 1};

  const auto allowed = [&](int i) {
    if (ranked) return values[i];
    if (i < op.first_id) return i == op.end_id && turn.may_end != 0 ? values[i] : 0;
    return i + 1 == cols ? fmaxf(values[i], FLT_MIN) : values[i];
  };
  const bool shaped = ranked || op.temperature != 1;
  const auto power = static_cast<float>(1 / op.temperature);
  float most = -FLT_MAX;
  for (int i = thread; shaped && i < range.count; i += static_cast<int>(blockDim.x)) {
    most = fmaxf(most, allowed(range.first + i));
  }
  most = reduce_x(most, Larger{});
  const auto weight = [&](int i) {
    const float x = allowed(i);
    return !shaped ? x : ranked ? __expf((x - most) * power) : x > 0 ? __expf(logf(x / most) * power) : 0;
  };

  auto* const sums = reinterpret_cast<double*>(shared_memory);
#pragma unroll 1
  for (int round = 0; range.count > 1; ++round) {
#pragma unroll 1
    for (int index = thread / warp_size; index < draw_parts; index += static_cast<int>(blockDim.x) / warp_size) {
      const DrawRange part = range.part(index);
      float sum = 0;
#pragma unroll 4
      for (int i = thread % warp_size; i < part.count; i += warp_size) sum += weight(part.first + i);
      sum = reduce_lanes(sum, warp_size, Plus{});
      if (thread % warp_size == 0) sums[index] = sum;
    }
    __syncthreads();
    range = range.part(choose_part(sums, turn.uniforms[round]));
    __syncthreads();
  }
  if (thread != 0) return;
  const int chosen = range.first;
  *at<int32_t>(op.ids, r) = !ranked ? chosen : chosen == 0 ? op.end_id : *at<int32_t>(op.ranked_ids, r, chosen - 1);
  *at<float>(op.log_probs, r) = ranked ? values[chosen] : log_of_probability(values[chosen]);
}

Grid row_grid(const Tensor& rows) { return {extent(rows.rows), logit_threads(rows.cols), reduce_x_bytes}; }

}  // namespace

void run(Queue& queue, const Softmax& op) {
  launch(queue, {"softmax", {op.logits, op.accumulate ? op.out : Tensor{}}, {op.out}}, row_grid(op.logits), softmax,
         op);
}

void run(Queue& queue, const TopK& op) {
  launch(queue, {"scan_rows", {op.values}, {op.pinned, op.room}}, row_grid(op.values), scan_rows, op);
  const int64_t bytes = op.ids.size() * 4 * (top_chunk + op.room.cols);
  launch(queue, {"pick_best", {op.values, op.groups, op.scores}, {op.log_probs, op.ids, op.parents, op.room}, 0, bytes},
         {extent(divide_up(op.ids.rows, picking_warps)), extent(warp_size, picking_warps)}, pick_best, op);
}

void run(Queue& queue, const Draw& op) {
  launch(queue, {"draw", {op.values, op.ranked_ids, op.turns}, {op.ids, op.log_probs}}, row_grid(op.values), draw, op);
}

}  // namespace nmt::device::cuda
