// The kernels that turn a decoding step's logits into its results: probabilities, the best candidates, and samples.
#define HWY_TARGET_INCLUDE "device/cpu/search_kernels.cpp"
#include "device/cpu/targets.h"

#include "device/cpu/softmax-inl.h"

#include <cfloat>
#include <numeric>

#include "device/cpu/best_candidates.h"

HWY_BEFORE_NAMESPACE();
namespace nmt::device::cpu::HWY_NAMESPACE {

// The two loops keep the multiplication from being fused with the sum, so an ensemble is the sum of its rounded parts.
void softmax(const Softmax& op, const Share& share) {
  const int64_t count = op.logits.cols;
  float* const powers = share.scratch.floats(count + lanes);
  for (int64_t r = share.begin; r < share.end; ++r) {
    const float* logits = op.logits.row<float>(r);
    float *const out = op.out.row<float>(r), *const own = op.accumulate ? powers : out;
    const Vec slope = splat(op.weight / exponentiate(powers, logits, count, summarize(logits, count).most));
    for_vectors(0, count, [&](auto part) NMT_INLINE { part.put(own, load(powers + part.at) * slope); });
    if (!op.accumulate) continue;
    for_vectors(0, count, [&](auto part) NMT_INLINE { part.put(out, part.get(out) + load(powers + part.at)); });
  }
}

// A row is taken in stretches of a few vectors. The columns before `first` and after `end` are taken apart.
constexpr int64_t stretch_vectors = 4, stretch = stretch_vectors * lanes;

struct RowScan {
  const float* values;
  int64_t count, first, end;
  float most = 0;
  float bound = minus_infinity;  // at least k of the values reach it
};

// Each lane of each accumulator holds a different column, so the k-th largest of them is a bound.
HWY_INLINE void find_most_and_bound(RowScan& row, int64_t k) {
  Vec most[stretch_vectors];
  for (Vec& vector : most) vector = splat(minus_infinity);
  for (int64_t at = row.first; at < row.end; at += stretch) {
#pragma GCC unroll 4
    for (int i = 0; i < stretch_vectors; ++i) most[i] = hn::Max(most[i], load(row.values + at + i * lanes));
  }
  const float largest = max_of(hn::Max(hn::Max(most[0], most[1]), hn::Max(most[2], most[3])));
  row.most = std::max(
      {largest, summarize(row.values, row.first).most, summarize(row.values + row.end, row.count - row.end).most});
  if (k > stretch) return;
  row.bound = largest;
  for (int64_t place = 1; place < k; ++place) {
    Vec below = splat(minus_infinity);
    for (const Vec& vector : most) below = hn::Max(below, hn::IfThenElse(vector < splat(row.bound), vector, below));
    row.bound = max_of(below);
  }
}

HWY_INLINE float log_sum_of(const RowScan& row, const float* next_row, Scratch& scratch) {
  const float* const logits = row.values;
  float* const powers = scratch.floats(row.first + stretch + lanes);
  double sum = exponentiate(powers, logits, row.first, row.most) +
               exponentiate(powers, logits + row.end, row.count - row.end, row.most);
  // A power of 1e-14 is lost in the sum. The NaN of a broken model spoils all of a row.
  const Vec offset = splat(row.most), negligible = splat(row.most - 32);
  for (int64_t block = row.first; block < row.end; block += 32 * stretch) {  // or a lane's sum would lose digits
    Vec total = zeros();
    for (int64_t at = block; at < std::min(block + 32 * stretch, row.end); at += stretch) {
      for (int64_t line = 0; line < stretch; line += 16) __builtin_prefetch(next_row + at + line, 0, 2);
      const Vec a = load(logits + at), b = load(logits + at + lanes);
      const Vec c = load(logits + at + 2 * lanes), d = load(logits + at + 3 * lanes);
      if (hn::AllTrue(Floats(), hn::Max(hn::Max(a, b), hn::Max(c, d)) < negligible)) continue;
      total +=
          (exponential(a - offset) + exponential(b - offset)) + (exponential(c - offset) + exponential(d - offset));
    }
    sum += sum_of(total);
  }
  return row.most + static_cast<float>(std::log(sum));
}

// Looks at single values only in the few stretches that could enter the list.
HWY_INLINE void offer_row(const RowScan& row, int64_t first_id, BestCandidates& list) {
  if (row.most < list.floor()) return;
  const auto offer = [&](int64_t from, int64_t to) {
    for (int64_t id = from; id < to; ++id) {
      if (row.values[id] >= list.floor()) list.offer(static_cast<int32_t>(id), row.values[id]);
    }
  };
  offer(first_id, row.first);
  for (int64_t at = row.first; at < row.end; at += stretch) {
    const float* const x = row.values + at;
    const Vec most = hn::Max(hn::Max(load(x), load(x + lanes)), hn::Max(load(x + 2 * lanes), load(x + 3 * lanes)));
    if (HWY_UNLIKELY(!hn::AllTrue(Floats(), most < splat(list.floor())))) offer(at, at + stretch);
  }
  offer(row.end, row.count);
}

// The rows of a group share one list, so that a wide beam's later rows seldom have anything to offer.
void top_k(const TopK& op, const Share& share) {
  const int64_t count = op.values.cols, k = op.ids.cols;
  const int64_t first = std::min(round_up(op.first_id + k, lanes), count);
  const auto start_of = [&](int64_t group) { return listed_row(op.groups, group); };
  BestCandidates list(op);
  for (int64_t group = share.begin; group < share.end; ++group) {
    for (int64_t r = start_of(group); r < start_of(group + 1); ++r) {
      RowScan row{op.values.row<float>(r), count, first, first + (count - first) / stretch * stretch};
      find_most_and_bound(row, r == start_of(group) ? k : stretch + 1);
      const float* const next_row = op.values.row<float>(std::min(r + 1, op.values.rows - 1));
      list.begin_row(static_cast<int32_t>(r), op.probabilities ? 0 : log_sum_of(row, next_row, share.scratch),
                     row.bound);
      *op.pinned.row<float>(r) = list.log_prob_of(row.values[op.pinned_id]);
      offer_row(row, op.first_id, list);
    }
    list.hand_in(group);
  }
}

// Sets the weights of the tokens that may be drawn, and returns their range.
DrawRange weigh(const Draw& op, const DrawTurn& turn, const float* values, float* weights) {
  const auto cols = static_cast<int32_t>(op.values.cols);
  if (op.ranked_ids) {
    const DrawRange range = ranked_range(turn, values, cols, op.top_k);
    const float most = *std::max_element(values + range.first, values + range.first + range.count);
    for (int32_t i = range.first; i < range.first + range.count; ++i)
      weights[i] = static_cast<float>(std::exp((values[i] - most) / op.temperature));
    return range;
  }
  std::copy(values + op.first_id, values + cols, std::fill_n(weights, op.first_id, 0.0F));
  if (turn.may_end != 0) weights[op.end_id] = values[op.end_id];
  weights[cols - 1] = std::max(weights[cols - 1], FLT_MIN);
  if (op.temperature != 1) {
    const float most = *std::max_element(weights, weights + cols);
    const auto power = static_cast<float>(1 / op.temperature);
    for (int32_t i = 0; i < cols; ++i) weights[i] = std::pow(weights[i] / most, power);
  }
  return {0, cols};
}

void draw_row(const Draw& op, int64_t r, float* weights) {
  const DrawTurn& turn = op.turns.row<DrawTurn>(0)[r];
  const float* const values = op.values.row<float>(r);
  DrawRange range = turn.must_end != 0 ? DrawRange{op.ranked_ids ? 0 : op.end_id, 1} : weigh(op, turn, values, weights);
  for (int round = 0; range.count > 1; ++round) {
    double sums[draw_parts] = {};
    for (int i = 0; i < draw_parts && range.part(i).count > 0; ++i) {
      const float* const part = weights + range.part(i).first;
      sums[i] = std::reduce(part, part + range.part(i).count, 0.0);
    }
    range = range.part(choose_part(sums, turn.uniforms[round]));
  }
  const int32_t chosen = range.first;
  *op.ids.row<int32_t>(r) = !op.ranked_ids ? chosen
                            : chosen == 0  ? op.end_id
                                           : op.ranked_ids.row<int32_t>(r)[chosen - 1];
  *op.log_probs.row<float>(r) = op.ranked_ids ? values[chosen] : std::log(std::max(values[chosen], FLT_MIN));
}

void run(Context& context, const Softmax& op) {
  context.for_shares(op.out.rows, op.out.cols, [&](const Share& share) { softmax(op, share); });
}

void run(Context& context, const TopK& op) {
  context.for_shares(op.ids.rows, op.values.size() / op.ids.rows, [&](const Share& share) { top_k(op, share); });
}

void run(Context& context, const Draw& op) {
  context.for_shares(op.values.rows, op.values.cols, [&](const Share& share) {
    float* const weights = share.scratch.floats(op.values.cols);
    for (int64_t r = share.begin; r < share.end; ++r) draw_row(op, r, weights);
  });
}

}  // namespace nmt::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
