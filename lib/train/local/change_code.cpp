#include "train/local/change_code.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace nmt::train {
namespace {

// The loops have fixed lengths and separate sums, so that the compiler makes vectors of them.
constexpr int lanes = code_block / 4;
using Block = std::array<float, code_block>;

// A value is ±1 or ±`high` times its scale. For normal values, the best such levels leave an eighth of the squares.
constexpr float high = 3.33F, threshold = 0.98F;

// A scale is a float from 2^-52 to 2^11, with two bits after its point. The byte 0 is 0.
constexpr int scale_shift = 21, scale_bias = (127 - 52) << 2;

float scale_of(uint8_t byte) { return byte == 0 ? 0 : std::bit_cast<float>((byte + scale_bias) << scale_shift); }

uint8_t byte_of(float scale) {
  const int steps = (std::bit_cast<int32_t>(scale) + (1 << (scale_shift - 1))) >> scale_shift;
  return static_cast<uint8_t>(std::clamp(steps - scale_bias, 0, 255));
}

template <class Term>
float sum_of(const Block& block, const Term& term) {
  std::array<float, lanes> sums{};
  for (int at = 0; at < code_block; at += lanes) {
    for (int i = 0; i < lanes; ++i) sums[i] += term(block[at + i]);
  }
  float sum = 0;
  for (const float part : sums) sum += part;
  return sum;
}

// The scale is fitted by least squares, once the levels are chosen.
void encode_block(const Block& block, int64_t count, uint8_t* code) {
  const float squares = sum_of(block, [](float value) { return value * value; });
  const float limit = threshold * std::sqrt(squares / static_cast<float>(count));
  const auto level = [limit](float value) { return 1 + (high - 1) * static_cast<float>(std::abs(value) > limit); };
  const float products = sum_of(block, [&](float value) { return std::abs(value) * level(value); });
  const float norm = (sum_of(block, level) - code_block) * (high + 1) + static_cast<float>(count);
  code[0] = std::isfinite(squares) ? byte_of(products / norm) : 0;
  std::array<int32_t, lanes> bits{};
  for (int at = 0; at < code_block; at += lanes) {
    for (int i = 0; i < lanes; ++i)
      bits[i] = bits[i] << 2 | (block[at + i] < 0 ? 2 : 0) | (std::abs(block[at + i]) > limit ? 1 : 0);
  }
  for (int i = 0; i < lanes; ++i) code[1 + i] = static_cast<uint8_t>(bits[i]);
}

Block decode_block(const uint8_t* code, float weight) {
  const float scale = weight * scale_of(code[0]);
  std::array<int32_t, lanes> bits{};
  std::copy_n(code + 1, lanes, bits.begin());
  Block block;
  for (int at = 0, shift = 6; at < code_block; at += lanes, shift -= 2) {
    for (int i = 0; i < lanes; ++i) {
      const int32_t own = bits[i] >> shift;
      block[at + i] = scale * static_cast<float>(1 - (own & 2)) * (1 + (high - 1) * static_cast<float>(own & 1));
    }
  }
  return block;
}

}  // namespace

void encode_change(std::span<const float> change, uint8_t* code) {
  for (int64_t at = 0; at < std::ssize(change); at += code_block, code += code_block_bytes) {
    const int64_t count = std::min(code_block, std::ssize(change) - at);
    Block block{};
    std::copy_n(&change[at], count, block.begin());
    encode_block(block, count, code);
  }
}

void add_change(const uint8_t* code, float weight, std::span<float> sum) {
  for (int64_t at = 0; at < std::ssize(sum); at += code_block, code += code_block_bytes) {
    const Block block = decode_block(code, weight);
    float* const to = &sum[at];
    if (at + code_block <= std::ssize(sum)) {
      for (int i = 0; i < code_block; ++i) to[i] += block[i];
    } else {
      for (int i = 0; at + i < std::ssize(sum); ++i) to[i] += block[i];
    }
  }
}

}  // namespace nmt::train
