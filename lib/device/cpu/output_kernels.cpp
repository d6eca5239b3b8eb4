// The training loss, with its gradient.
#define HWY_TARGET_INCLUDE "device/cpu/output_kernels.cpp"
#include "device/cpu/targets.h"

#include "device/cpu/softmax-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nmt::device::cpu::HWY_NAMESPACE {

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
    if (target < 0) {
      if (op.row_nll) *op.row_nll.row<float>(r) = 0;
      if (op.state) std::fill_n(logits, count, T{});
      continue;
    }
    const RowSummary row = summarize(logits, count);
    const float denominator = exponentiate(powers, logits, count, row.most);
    const float log_sum = row.most + std::log(denominator), row_nll = log_sum - widen(logits[target]);
    if (op.row_nll) *op.row_nll.row<float>(r) = row_nll;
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

void run(Context& context, const CrossEntropy& op) {
  const int tasks = context.tasks_for(op.logits.rows, op.logits.cols);
  float* const parts = context.partial_results().floats(2 * tasks);
  context.for_shares(op.logits.rows, op.logits.cols, [&](const Share& share) {
    NMT_FOR_TYPE(op.logits, cross_entropy_of, op, share, parts + 2 * share.task);
  });
  for (int i = 0; i < 2 * tasks; ++i) op.totals.row<float>(0)[i % 2] += parts[i];
}

}  // namespace nmt::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
