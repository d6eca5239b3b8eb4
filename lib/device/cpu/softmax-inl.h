// The two passes of a softmax over one row, for the kernels of the loss and of decoding.
#include "device/cpu/simd-inl.h"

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

}  // namespace nmt::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
