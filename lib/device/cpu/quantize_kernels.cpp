// Kernels that round rows to 8 bits for the network, and add them up again.
#define HWY_TARGET_INCLUDE "device/cpu/quantize_kernels.cpp"
#include "device/cpu/targets.h"

#include "device/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nmt::device::cpu::HWY_NAMESPACE {

using SignedBytes = hn::Rebind<int8_t, Floats>;

// Replaces `x`, which has room for whole vectors, by what the rounding leaves. Returns the step.
HWY_INLINE float round_block(float* x, int64_t count, int8_t* bytes) {
  Vec most = zeros(), trap = zeros();
  for (int64_t i = 0; i < count; i += lanes) {
    most = hn::Max(most, hn::Abs(load(x + i)));
    trap = hn::MulAdd(load(x + i), zeros(), trap);  // NaN, unless all are finite
  }
  const float step = max_of(most) / 127 + sum_of(trap);
  if (!(step >= std::numeric_limits<float>::min())) {
    std::memset(bytes, 0, quantized_block);
    if (std::isnan(step)) std::fill_n(x, count, 0.0F);
    return step;
  }
  for (int64_t i = 0; i < count; i += lanes) {
    const auto rounded = hn::NearestInt(load(x + i) * splat(1 / step));
    hn::StoreU(hn::DemoteTo(SignedBytes(), rounded), SignedBytes(), bytes + i);
    store(x + i, hn::NegMulAdd(hn::ConvertTo(Floats(), rounded), splat(step), load(x + i)));
  }
  return step;
}

// The blocks are counted over all rows.
template <class Base>
void quantize_blocks_of(const Quantize& op, int64_t begin, int64_t end) {
  const int64_t cols = op.in.cols, blocks = quantized_blocks(cols);
  for (int64_t index = begin; index < end; ++index) {
    const int64_t i = index / blocks, block = index % blocks, first = block * quantized_block;
    const int64_t count = std::min(quantized_block, cols - first), row = listed_row(op.rows, i);
    const float* const in = op.in.row<float>(listed_row(op.in_rows, i)) + first;
    float* const error = op.error ? op.error.row<float>(row) + first : nullptr;
    float x[quantized_block];
    int8_t bytes[quantized_block] = {};
    for_vectors(0, count, [&](auto part) NMT_INLINE {
      Vec value = part.get(in);
      if (op.base) value -= part.get(op.base.row<Base>(row) + first);
      store(x + part.at, error != nullptr ? value + part.get(error) : value);
    });
    const float step = round_block(x, count, bytes);
    if (error != nullptr) for_vectors(0, count, [&](auto part) NMT_INLINE { part.put(error, load(x + part.at)); });
    int32_t* const out = op.out.row<int32_t>(0) + i * quantized_words(cols);
    std::memcpy(out + block, &step, sizeof step);
    std::memcpy(out + blocks + first / 4, bytes, round_up(count, 4));
  }
}

template <class Out>
void dequantize_blocks_of(const Dequantize& op, int64_t begin, int64_t end) {
  const int64_t cols = op.out.cols, blocks = quantized_blocks(cols);
  for (int64_t index = begin; index < end; ++index) {
    const int64_t i = index / blocks, block = index % blocks, first = block * quantized_block;
    const int64_t count = std::min(quantized_block, cols - first);
    float sums[quantized_block] = {};
    int8_t bytes[quantized_block] = {};
    for (int64_t part = 0; part < op.parts.rows; ++part) {
      const int32_t* const in = op.parts.row<int32_t>(part) + i * quantized_words(cols);
      float step = 0;
      std::memcpy(&step, in + block, sizeof step);
      std::memcpy(bytes, in + blocks + first / 4, count);
      for (int64_t c = 0; c < count; c += lanes) {
        const Vec values = hn::ConvertTo(Floats(), hn::PromoteTo(Ints(), hn::LoadU(SignedBytes(), bytes + c)));
        store(sums + c, hn::MulAdd(values, splat(step), load(sums + c)));
      }
    }
    Out* const out = op.out.row<Out>(listed_row(op.out_rows, i)) + first;
    for_vectors(0, count, [&](auto part) NMT_INLINE {
      part.put(out, op.accumulate ? part.get(out) + load(sums + part.at) : load(sums + part.at));
    });
  }
}

void run(Context& context, const Quantize& op) {
  const int64_t rows = op.rows ? op.rows.rows : op.in.rows;
  context.for_shares(rows * quantized_blocks(op.in.cols), quantized_block, [&](const Share& share) {
    NMT_FOR_TYPE(op.base, quantize_blocks_of, op, share.begin, share.end);
  });
}

void run(Context& context, const Dequantize& op) {
  const int64_t rows = op.out_rows ? op.out_rows.rows : op.out.rows;
  context.for_shares(rows * quantized_blocks(op.out.cols), quantized_block, [&](const Share& share) {
    NMT_FOR_TYPE(op.out, dequantize_blocks_of, op, share.begin, share.end);
  });
}

}  // namespace nmt::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
