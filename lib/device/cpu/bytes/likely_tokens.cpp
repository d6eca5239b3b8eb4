#include "device/cpu/bytes/likely_tokens.h"

#include <array>
#include <bit>
#include <cmath>
#include <span>

#include "device/cpu/avx2.h"

NMT_BEGIN_AVX2
namespace nmt::device::cpu {
namespace {

// Estimates are stored so much lower, so that those which are left count for nothing beside the true logits.
constexpr float estimate_shift = -40;
// A token is scored for certain if its estimate is within this of the largest logit. Below that, the chance that it is
// drawn falls at this rate.
constexpr float margin = 4, decay = 1;

float least_chance(int64_t tokens) { return 64 / static_cast<float>(tokens); }

// The largest value at each place modulo 32, largest first. NaN is left out, and so is the end of a ragged row.
std::array<float, 32> find_maxima(const float* values, int64_t count) {
  __m256 most[4];
  for (__m256& vector : most) vector = _mm256_set1_ps(-INFINITY);
  for (int64_t at = 0; at + 32 <= count; at += 32) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < 4; ++i) most[i] = _mm256_max_ps(_mm256_loadu_ps(values + at + 8 * i), most[i]);
  }
  std::array<float, 32> maxima{};
  for (int64_t i = 0; i < 4; ++i) _mm256_storeu_ps(&maxima[8 * i], most[i]);
  std::ranges::sort(maxima, std::greater());
  return maxima;
}

// A bit for each of 32 values: whether it reaches the bound, with its lift if there are any.
HWY_INLINE uint32_t lanes_from(const float* values, const float* lifts, int64_t first, __m256 bound) {
  __m256i reach[4];
#pragma GCC unroll 4
  for (int64_t i = 0; i < 4; ++i) {
    __m256 lifted = _mm256_loadu_ps(values + first + 8 * i);
    if (lifts != nullptr) lifted += _mm256_loadu_ps(lifts + first + 8 * i);
    reach[i] = _mm256_castps_si256(_mm256_cmp_ps(lifted, bound, _CMP_GE_OQ));
  }
  return _mm256_movemask_epi8(narrow_to_bytes(reach));
}

// A row's input, filled up with zeros, and a list of tokens.
class Scorer {
 public:
  Scorer(const Product& product, const Product::Row& row, Scratch& scratch)
      : product_(product),
        out_(row.out),
        terms_(round_up(product.b.cols, ByteRows::unit)),
        in_(scratch.floats(terms_ + product.end + 2)),
        ids_(reinterpret_cast<int32_t*>(in_ + terms_)) {
    std::fill(std::copy_n(row.in, product.b.cols, in_), in_ + terms_, 0.0F);
  }

  // Lists the pinned tokens, and all whose value, with its lift, is at least `floor`. Returns their number.
  HWY_INLINE int64_t choose(float floor, const float* lifts = nullptr) {
    const int64_t size = product_.end;
    const __m256 bound = _mm256_set1_ps(floor);
    int32_t* end = ids_;
    for (int64_t first = 0; first < size; first += 64) {
      uint64_t lanes = first == 0 ? (1U << Gemm::pinned_columns) - 1 : 0;
      if (first + 64 <= size) {
        lanes |= lanes_from(out_, lifts, first, bound) | uint64_t{lanes_from(out_, lifts, first + 32, bound)} << 32;
      } else {
        for (int64_t at = first; at < size; ++at)
          lanes |= uint64_t{out_[at] + (lifts != nullptr ? lifts[at] : 0) >= floor ? 1U : 0U} << (at - first);
        lanes &= (uint64_t{1} << (size - first)) - 1;
      }
      // Two are written in any case, as a branch on so few would often be mispredicted.
      int32_t* next = end;
      end += std::popcount(lanes);
      do {
#pragma GCC unroll 2
        for (int i = 0; i < 2; ++i, lanes &= lanes - 1) *next++ = static_cast<int32_t>(first + std::countr_zero(lanes));
      } while (lanes != 0);
    }
    count_ = end - ids_;
    return count_;
  }

  // Calls take(value, logit) for each token that is listed, with its place in the row.
  template <class Take>
  HWY_INLINE void score(const Take& take) const {
    constexpr int64_t lead = 8;
    for (int64_t i = -lead; i < count_; ++i) {
      for (int64_t at = 0; i + lead < count_ && at < terms_; at += 64) prefetch(product_.b.rows[ids_[i + lead]] + at);
      if (i >= 0) take(out_[ids_[i]], logit_of(ids_[i]));
    }
  }

  float logit_of(int32_t id) const {
    const int8_t* const weights = product_.b.rows[id];
    __m256 sums[4] = {};
    for (int64_t at = 0; at < terms_; at += 32) {
#pragma GCC unroll 4
      for (int64_t i = 0; i < 4; ++i)
        sums[i] = _mm256_fmadd_ps(load_bytes(weights + at + 8 * i), _mm256_loadu_ps(in_ + at + 8 * i), sums[i]);
    }
    const float bias = product_.bias != nullptr ? product_.bias[id] : 0;
    return sum_of((sums[0] + sums[1]) + (sums[2] + sums[3])) * product_.b.scales[id] + bias;
  }

 private:
  const Product& product_;
  float* out_;
  int64_t terms_;
  float* in_;
  int32_t* ids_;
  int64_t count_ = 0;
};

// The best few estimates show how high a logit must be. They are scored in any case, so that a beam can be filled.
// A token that had the chance p of being drawn stands for 1 / p - 1 others.
bool score_drawn(const Product& product, const Product::Row& row, const float* lifts, Scratch& scratch) {
  Scorer scorer(product, row, scratch);
  const float of_few = find_maxima(row.out, product.end)[Gemm::largest_columns - 1];
  float best = -INFINITY;
  scorer.choose(of_few);
  scorer.score([&](float /*estimate*/, float logit) { best = std::max(best, logit); });
  const float floor = std::min(of_few, best - margin + estimate_shift), least = least_chance(product.end);
  if (scorer.choose(floor, lifts) > product.end / 8) return false;
  float others = 0;
  scorer.score([&](float& value, float logit) {
    if (value < floor && &value - row.out >= Gemm::pinned_columns)
      others += std::exp(logit - best) * (1 / std::max(std::exp(decay * (value - floor)), least) - 1);
    value = logit;
  });
  if (others > 0) row.out[0] = best + std::log(others + std::exp(row.out[0] - best));
  return true;
}

// Where very many tokens are likely, none stands out by so little as the rounding.
void score_largest(const Product& product, const Product::Row& row, Scratch& scratch) {
  constexpr float likely = 5;
  Scorer scorer(product, row, scratch);
  const std::array<float, 32> maxima = find_maxima(row.out, product.end);
  if (scorer.choose(maxima[0] - likely) > product.end / 32) scorer.choose(maxima[Gemm::largest_columns - 1]);
  scorer.score([](float& value, float logit) { value = logit; });
}

}  // namespace
}  // namespace nmt::device::cpu
NMT_END_AVX2

namespace nmt::device::cpu {

// Multiples of the golden ratio spread the tokens' lots evenly from 0 to 1. One is drawn if its chance passes its lot.
LikelyTokens::LikelyTokens(const ByteRows& matrix) : signs_(matrix), lifts_(matrix.size()) {
  for (uint32_t id = 0; id < lifts_.size(); ++id) {
    const float lot = static_cast<float>(id * 0x9E3779B9U >> 8) * 0x1p-24F;
    lifts_[id] = lot < least_chance(matrix.size()) ? INFINITY : -std::log(lot) / decay;
  }
}

void LikelyTokens::multiply(const Product& product, std::span<Product::Row> rows, Scratch& scratch) const {
  signs_.estimate(product, rows, estimate_shift, scratch);
  for (Product::Row& row : rows) {
    if (score_drawn(product, row, lifts_.data(), scratch)) row = {};
  }
}

void rescore_likely(const Product& product, const Product::Row& row, Scratch& scratch) {
  score_largest(product, row, scratch);
}

void score_token(const Product& product, const Product::Row& row, int32_t id, Scratch& scratch) {
  row.out[id] = Scorer(product, row, scratch).logit_of(id);
}

}  // namespace nmt::device::cpu
