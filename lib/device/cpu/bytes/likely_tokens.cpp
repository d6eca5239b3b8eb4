#include "device/cpu/bytes/likely_tokens.h"

#include <array>
#include <bit>
#include <cmath>
#include <span>

#include "device/cpu/bytes/avx2.h"

NMT_BEGIN_AVX2
namespace nmt::device::cpu {
namespace {

// A token is likely if its logit is within this of the largest.
constexpr float margin = 5;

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

// A bit for each of 32 values: whether it reaches the bound.
HWY_INLINE uint32_t lanes_from(const float* values, __m256 bound) {
  __m256i reach[4];
#pragma GCC unroll 4
  for (int64_t i = 0; i < 4; ++i)
    reach[i] = _mm256_castps_si256(_mm256_cmp_ps(_mm256_loadu_ps(values + 8 * i), bound, _CMP_GE_OQ));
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

  // Lists the pinned tokens, and all whose value is at least `floor`. Returns their number.
  int64_t choose(float floor) {
    const int64_t size = product_.end;
    const __m256 bound = _mm256_set1_ps(floor);
    int32_t* end = ids_;
    for (int64_t first = 0; first < size; first += 64) {
      uint64_t lanes = first == 0 ? (1U << Gemm::pinned_columns) - 1 : 0;
      if (first + 64 <= size) {
        lanes |= lanes_from(out_ + first, bound) | uint64_t{lanes_from(out_ + first + 32, bound)} << 32;
      } else {
        for (int64_t at = first; at < size; ++at) lanes |= uint64_t{out_[at] >= floor ? 1U : 0U} << (at - first);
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

  // Returns the largest logit of those listed.
  float score(bool stores) const {
    constexpr int64_t lead = 8;
    float best = -INFINITY;
    for (int64_t i = -lead; i < count_; ++i) {
      for (int64_t at = 0; i + lead < count_ && at < terms_; at += 64) prefetch(product_.b.rows[ids_[i + lead]] + at);
      if (i < 0) continue;
      const float logit = logit_of(ids_[i]);
      best = std::max(best, logit);
      if (stores) out_[ids_[i]] = logit;
    }
    return best;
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

}  // namespace
}  // namespace nmt::device::cpu
NMT_END_AVX2

namespace nmt::device::cpu {

// The best few estimates show how high a logit must be. They are scored in any case, so that a beam can be filled.
bool score_likely(const Product& product, const Product::Row& row, Scratch& scratch) {
  Scorer scorer(product, row, scratch);
  const float of_few = find_maxima(row.out, product.end)[Gemm::largest_columns - 1];
  scorer.choose(of_few);
  const float best = scorer.score(/*stores=*/false);
  if (scorer.choose(std::min(of_few, best - margin + estimate_shift)) > product.end / 8) return false;
  scorer.score(/*stores=*/true);
  return true;
}

// Where very many tokens are likely, none stands out by so little as the rounding.
void rescore_likely(const Product& product, const Product::Row& row, Scratch& scratch) {
  Scorer scorer(product, row, scratch);
  const std::array<float, 32> maxima = find_maxima(row.out, product.end);
  if (scorer.choose(maxima[0] - margin) > product.end / 32) scorer.choose(maxima[Gemm::largest_columns - 1]);
  scorer.score(/*stores=*/true);
}

void score_token(const Product& product, const Product::Row& row, int32_t id, Scratch& scratch) {
  row.out[id] = Scorer(product, row, scratch).logit_of(id);
}

}  // namespace nmt::device::cpu
