// Vector helpers for the kernels: rows of any number type and length, as fp32 vectors.
#include <cstring>
#include <limits>

#include "device/cpu/kernels-inl.h"
#include "device/half.h"

HWY_BEFORE_NAMESPACE();
namespace nmt::device::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Words = hn::RebindToUnsigned<Floats>;
using Ints = hn::RebindToSigned<Floats>;
using Shorts = hn::Rebind<uint16_t, Floats>;
using Vec = hn::Vec<Floats>;
using WordVec = hn::Vec<Words>;

constexpr int64_t lanes = hn::MaxLanes(Floats());
constexpr float minus_infinity = -std::numeric_limits<float>::infinity();

HWY_INLINE Vec splat(float value) { return hn::Set(Floats(), value); }
HWY_INLINE Vec zeros() { return hn::Zero(Floats()); }
HWY_INLINE WordVec splat_word(uint32_t value) { return hn::Set(Words(), value); }
HWY_INLINE float sum_of(Vec v) { return hn::GetLane(hn::SumOfLanes(Floats(), v)); }
HWY_INLINE float max_of(Vec v) { return hn::GetLane(hn::MaxOfLanes(Floats(), v)); }

HWY_INLINE Vec load(const float* from) { return hn::LoadU(Floats(), from); }
HWY_INLINE void store(float* to, Vec v) { hn::StoreU(v, Floats(), to); }

HWY_INLINE Vec load(const Bf16* from) {
  return hn::BitCast(Floats(), hn::ShiftLeft<16>(hn::PromoteTo(Words(), hn::LoadU(Shorts(), &from->bits))));
}

// Highway's own conversion truncates in some versions, so round to nearest even here.
HWY_INLINE void store(Bf16* to, Vec v) {
  const WordVec bits = hn::BitCast(Words(), v);
  const WordVec rounded = bits + splat_word(0x7FFF) + hn::And(hn::ShiftRight<16>(bits), splat_word(1));
  hn::StoreU(hn::TruncateTo(Shorts(), hn::ShiftRight<16>(rounded)), Shorts(), &to->bits);
}

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
using Halves = hn::Rebind<hwy::float16_t, Floats>;
HWY_INLINE Vec load(const F16* from) {
  return hn::PromoteTo(Floats(), hn::BitCast(Halves(), hn::LoadU(Shorts(), &from->bits)));
}
HWY_INLINE void store(F16* to, Vec v) {
  hn::StoreU(hn::BitCast(Shorts(), hn::DemoteTo(Halves(), v)), Shorts(), &to->bits);
}
#else
// Highway's portable conversion loses infinities, which loss scaling depends on.
HWY_INLINE Vec load(const F16* from) {
  float values[lanes];
  for (int64_t i = 0; i < lanes; ++i) values[i] = widen(from[i]);
  return load(values);
}
HWY_INLINE void store(F16* to, Vec v) {
  float values[lanes];
  store(values, v);
  for (int64_t i = 0; i < lanes; ++i) to[i] = to_f16(values[i]);
}
#endif

// A whole vector of a row, at some column.
struct Whole {
  int64_t at;
  template <class T>
  HWY_INLINE Vec get(const T* row) const {
    return load(row + at);
  }
  template <class T>
  HWY_INLINE void put(T* row, Vec v) const {
    store(row + at, v);
  }
  // `v` in the lanes that lie inside the row, and `outside` in the others.
  HWY_INLINE Vec inside(Vec v, Vec /*outside*/) const { return v; }
};

// The last few columns of a row. Lanes past its end read as 0, and are not written.
struct Tail {
  int64_t at, count;
  template <class T>
  HWY_NOINLINE Vec get(const T* row) const {
    T values[lanes] = {};
    std::memcpy(values, row + at, count * sizeof(T));
    return load(values);
  }
  template <class T>
  HWY_NOINLINE void put(T* row, Vec v) const {
    T values[lanes];
    store(values, v);
    std::memcpy(row + at, values, count * sizeof(T));
  }
  HWY_INLINE Vec inside(Vec v, Vec outside) const { return hn::IfThenElse(hn::FirstN(Floats(), count), v, outside); }
};

// Calls body(part), with a Whole or a Tail, over the columns [begin, end).
template <class Body>
HWY_INLINE void for_vectors(int64_t begin, int64_t end, const Body& body) {
  for (; begin + lanes <= end; begin += lanes) body(Whole{begin});
  if (lanes > 1 && HWY_UNLIKELY(begin < end)) body(Tail{begin, end - begin});
}

// e^x for x up to 88, with a relative error under 3e-7 near 0. Below -87 it gives 1e-38, and NaN stays NaN.
HWY_INLINE Vec exponential(Vec x) {
  const Vec floor = splat(-126.0F);
  const Vec scaled = x * splat(1.44269504F);
  const Vec power = hn::IfThenElse(scaled < floor, floor, scaled);
  // Adding 1.5 x 2^23 rounds to a whole number, and leaves it in the low bits; the 127 is the exponent's bias.
  const Vec shifter = splat(12582912.0F + 127.0F);
  const Vec shifted = power + shifter;
  const Vec f = power - (shifted - shifter);
  Vec series = hn::MulAdd(f, splat(1.5403530e-4F), splat(1.3333558e-3F));  // Taylor's series of 2^f
  series = hn::MulAdd(series, f, splat(9.6181291e-3F));
  series = hn::MulAdd(series, f, splat(5.5504109e-2F));
  series = hn::MulAdd(series, f, splat(2.4022651e-1F));
  series = hn::MulAdd(series, f, splat(6.9314718e-1F));
  series = hn::MulAdd(series, f, splat(1.0F));
  return series * hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(Words(), shifted)));
}

// NaN stays NaN.
HWY_INLINE Vec sigmoid(Vec x) {
  const Vec most = splat(80), minus_x = hn::Neg(x);
  return splat(1) / (splat(1) + exponential(hn::IfThenElse(minus_x > most, most, minus_x)));
}

// An absent list stands for 0, 1, 2, ...
HWY_INLINE int64_t listed_row(const Tensor& list, int64_t index) { return list ? list.row<int32_t>(0)[index] : index; }

// drop() of ops.h: the vector form of scalar_rules.h.
class Dropper {
 public:
  HWY_INLINE explicit Dropper(const Dropout& dropout)
      : keys_(dropout.row_keys.row<uint32_t>(0)),
        site_(dropout.site),
        threshold_(static_cast<int32_t>(dropout_threshold(dropout.rate))),
        scale_(1 / (1 - dropout.rate)) {}

  HWY_INLINE bool active() const { return threshold_ > 0; }
  HWY_INLINE uint32_t row(int64_t index) const { return active() ? dropout_row(keys_[index], site_) : 0; }

  // The columns from `first` on of one row.
  HWY_INLINE Vec apply(Vec v, uint32_t row, int64_t first) const {
    if (!active()) return v;
    const WordVec steps = hn::Iota(Words(), 0) * splat_word(dropout_stride);
    return v * factors(splat_word(row + static_cast<uint32_t>(first) * dropout_stride) + steps);
  }

  // 0 or 1 / (1 - rate) in each lane, given row + element x dropout_stride.
  HWY_INLINE Vec factors(WordVec x) const {
    x = hn::Xor(x, hn::ShiftRight<16>(x)) * splat_word(dropout_factor_a);
    x = hn::Xor(x, hn::ShiftRight<15>(x)) * splat_word(dropout_factor_b);
    const auto dropped = hn::BitCast(Ints(), hn::ShiftRight<8>(x)) < hn::Set(Ints(), threshold_);
    return hn::IfThenZeroElse(hn::RebindMask(Floats(), dropped), splat(scale_));
  }

 private:
  const uint32_t* keys_;
  uint32_t site_;
  int32_t threshold_;
  float scale_;
};

}  // namespace nmt::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
