// Kernels over rows of logits: the training loss with its gradient, and the best candidates for decoding.
#include "device/cpu/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/output_kernels.cpp"
#include <hwy/foreach_target.h>

#include "device/cpu/simd-inl.h"

#include <utility>

HWY_BEFORE_NAMESPACE();
namespace nmt::device::cpu::HWY_NAMESPACE {

struct RowSummary {
  float most, total;
};

// Two accumulators of each kind, as one would make the loop wait for each addition.
template <class T>
HWY_INLINE RowSummary summarize(const T* logits, int64_t count) {
  Vec most = splat(minus_infinity), other_most = most, total = zeros(), other_total = total;
  int64_t at = 0;
  for (; at + 2 * lanes <= count; at += 2 * lanes) {
    const Vec x = load(logits + at), y = load(logits + at + lanes);
    most = hn::Max(most, x);
    other_most = hn::Max(other_most, y);
    total += x;
    other_total += y;
  }
  for_vectors(at, count, [&](auto part) NMT_INLINE {
    const Vec x = part.get(logits);
    most = hn::Max(most, part.inside(x, most));
    total += x;
  });
  return {max_of(hn::Max(most, other_most)), sum_of(total + other_total)};
}

// Leaves e^(logit - most) in `powers`, and returns their sum. It adds in blocks, or a lane's sum would lose digits.
template <class T>
HWY_INLINE float exponentiate(float* powers, const T* logits, int64_t count, float most) {
  constexpr int64_t block = 128 * lanes;
  const Vec offset = splat(most);
  double sum = 0;
  for (int64_t first = 0; first < count; first += block) {
    Vec total = zeros();
    for_vectors(first, std::min(first + block, count), [&](auto part) NMT_INLINE {
      const Vec power = part.inside(exponential(part.get(logits) - offset), zeros());
      store(powers + part.at, power);
      total += power;
    });
    sum += sum_of(total);
  }
  return static_cast<float>(sum);
}

// The gradient of a logit is p - smoothing / V, less a further 1 - smoothing at the target.
template <class T>
void cross_entropy_of(const CrossEntropy& op, const Share& share, float* totals) {
  const int64_t count = op.logits.cols;
  const float uniform = op.smoothing / static_cast<float>(count);
  const float weight = op.state ? op.weight * op.state.row<StepState>(0)->loss_scale : 0;
  float* const powers = share.scratch.floats(count + lanes);
  double loss = 0, nll = 0;
  for (int64_t r = share.begin; r < share.end; ++r) {
    T* logits = op.logits.row<T>(r);
    const int32_t target = *op.targets.row<int32_t>(r);
    const RowSummary row = summarize(logits, count);
    const float denominator = exponentiate(powers, logits, count, row.most);
    const float log_sum = row.most + std::log(denominator), row_nll = log_sum - widen(logits[target]);
    nll += row_nll;
    loss += (1 - op.smoothing) * row_nll + op.smoothing * log_sum - uniform * row.total;
    if (!op.state) continue;
    powers[target] -= (1 - op.smoothing) * denominator;
    const Vec slope = splat(weight / denominator), offset = splat(-weight * uniform);
    for_vectors(0, count,
                [&](auto part) NMT_INLINE { part.put(logits, hn::MulAdd(load(powers + part.at), slope, offset)); });
  }
  totals[0] = static_cast<float>(loss);
  totals[1] = static_cast<float>(nll);
}

void cross_entropy(const CrossEntropy& op, const Share& share, float* totals) {
  NMT_FOR_TYPE(op.logits, cross_entropy_of, op, share, totals);
}

constexpr int64_t group_vectors = 4, group = group_vectors * lanes;

// Of the columns [first, end), a whole number of groups: the largest value, and one that at least k values reach.
// Each lane of each accumulator holds a different column, so the k-th largest of them is such a value.
HWY_INLINE std::pair<float, float> most_and_bound(const float* logits, int64_t first, int64_t end, int64_t k) {
  Vec most[group_vectors];
  for (Vec& vector : most) vector = splat(minus_infinity);
  for (int64_t at = first; at < end; at += group) {
#pragma GCC unroll 4
    for (int i = 0; i < group_vectors; ++i) most[i] = hn::Max(most[i], load(logits + at + i * lanes));
  }
  const float largest = max_of(hn::Max(hn::Max(most[0], most[1]), hn::Max(most[2], most[3])));
  float bound = k > group ? minus_infinity : largest;
  for (int64_t place = 1; place < k && k <= group; ++place) {
    Vec below = splat(minus_infinity);
    for (const Vec& vector : most) below = hn::Max(below, hn::IfThenElse(vector < splat(bound), vector, below));
    bound = max_of(below);
  }
  return {largest, bound};
}

// One pass finds a bound for the best k. The second sums the softmax, and looks at single values only in the few
// groups that reach the bound. The columns before and after the groups are taken one at a time.
void top_k(const TopK& op, const Share& share) {
  const int64_t count = op.logits.cols, k = op.ids.cols - 1;
  const int64_t first = std::min(round_up(op.first_id + k, lanes), count),
                end = first + (count - first) / group * group;
  for (int64_t r = share.begin; r < share.end; ++r) {
    const float* logits = op.logits.row<float>(r);
    const float* next = op.logits.row<float>(std::min(r + 1, share.end - 1));
    float* best = op.log_probs.row<float>(r);
    int32_t* ids = op.ids.row<int32_t>(r);
    best[0] = logits[op.pinned_id];
    ids[0] = op.pinned_id;
    const auto insert = [&](int64_t id, int64_t place) {
      for (; place > 1 && logits[id] > best[place - 1]; --place) {
        best[place] = best[place - 1];
        ids[place] = ids[place - 1];
      }
      best[place] = logits[id];
      ids[place] = static_cast<int32_t>(id);
    };
    const auto offer = [&](int64_t from, int64_t to, float least) {
      for (int64_t id = from; id < to; ++id) {
        if (logits[id] >= least && logits[id] > best[k]) insert(id, k);
      }
    };
    for (int64_t i = 0; i < k; ++i) insert(op.first_id + i, i + 1);
    offer(op.first_id + k, first, minus_infinity);
    const std::pair<float, float> found = most_and_bound(logits, first, end, k);
    const float most =
        std::max({found.first, summarize(logits, first).most, summarize(logits + end, count - end).most});
    float* const powers = share.scratch.floats(first + group + lanes);
    double sum = exponentiate(powers, logits, first, most) + exponentiate(powers, logits + end, count - end, most);
    const Vec offset = splat(most);
    for (int64_t block = first; block < end; block += 32 * group) {  // or a lane's sum would lose digits
      Vec total = zeros();
      for (int64_t at = block; at < std::min(block + 32 * group, end); at += group) {
        for (int64_t line = 0; line < group; line += 16) __builtin_prefetch(next + at + line, 0, 2);
        const Vec a = load(logits + at), b = load(logits + at + lanes);
        const Vec c = load(logits + at + 2 * lanes), d = load(logits + at + 3 * lanes);
        total +=
            (exponential(a - offset) + exponential(b - offset)) + (exponential(c - offset) + exponential(d - offset));
        const auto under = hn::Max(hn::Max(a, b), hn::Max(c, d)) < splat(std::max(found.second, best[k]));
        if (HWY_UNLIKELY(!hn::AllTrue(Floats(), under))) offer(at, at + group, found.second);
      }
      sum += sum_of(total);
    }
    offer(end, count, minus_infinity);
    const float log_sum = most + static_cast<float>(std::log(sum));
    for (int64_t i = 0; i <= k; ++i) best[i] -= log_sum;
  }
}

}  // namespace nmt::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nmt::device::cpu {

HWY_EXPORT(cross_entropy);
HWY_EXPORT(top_k);

void run(Context& context, const CrossEntropy& op) {
  const int tasks = context.tasks_for(op.logits.rows, op.logits.cols);
  float* const parts = context.partial_results().floats(2 * tasks);
  context.for_shares(op.logits.rows, op.logits.cols, [&](const Share& share) {
    HWY_DYNAMIC_DISPATCH(cross_entropy)(op, share, parts + 2 * share.task);
  });
  for (int i = 0; i < 2 * tasks; ++i) op.totals.row<float>(0)[i % 2] += parts[i];
}

void run(Context& context, const TopK& op) {
  context.for_shares(op.logits.rows, op.logits.cols, [&](const Share& share) {
    HWY_DYNAMIC_DISPATCH(top_k)(op, share);
  });
}

}  // namespace nmt::device::cpu
#endif
