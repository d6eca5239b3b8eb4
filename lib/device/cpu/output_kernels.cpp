// Kernels over rows of logits: the training loss with its gradient, and the best candidates for decoding.
#include "device/cpu/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/output_kernels.cpp"
#include <hwy/foreach_target.h>

#include "device/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nmt::cpu::HWY_NAMESPACE {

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

// Keeps the best so far in order, and looks at single values only in vectors that beat the worst of them.
void top_k(const TopK& op, const Share& share) {
  const int64_t count = op.logits.cols, k = op.ids.cols - 1;
  float* const powers = share.scratch.floats(count + lanes);
  for (int64_t r = share.begin; r < share.end; ++r) {
    const float* logits = op.logits.row<float>(r);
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
    for (int64_t i = 0; i < k; ++i) insert(op.first_id + i, i + 1);
    for_vectors(op.first_id + k, count, [&](auto part) NMT_INLINE {
      if (hn::AllFalse(Floats(), part.get(logits) > splat(best[k]))) return;
      for (int64_t id = part.at; id < std::min(part.at + lanes, count); ++id) {
        if (logits[id] > best[k]) insert(id, k);
      }
    });
    const float most = std::max(best[1], summarize(logits, op.first_id).most);
    const float log_sum = most + std::log(exponentiate(powers, logits, count, most));
    for (int64_t i = 0; i <= k; ++i) best[i] -= log_sum;
  }
}

}  // namespace nmt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nmt::cpu {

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

}  // namespace nmt::cpu
#endif
