// The two 16-bit number types, converted one value at a time. Narrowing rounds to nearest even.
#pragma once

#include <bit>
#include <cstdint>

namespace nmt::device {

struct Bf16 {
  uint16_t bits;
};

struct F16 {
  uint16_t bits;
};

inline float widen(float value) { return value; }

inline float widen(Bf16 value) { return std::bit_cast<float>(uint32_t{value.bits} << 16); }

inline float widen(F16 value) {
  const uint32_t sign = uint32_t{value.bits & 0x8000U} << 16;
  const uint32_t rest = uint32_t{value.bits & 0x7FFFU} << 13;
  if (rest >= 0x0F800000) return std::bit_cast<float>(sign | rest | 0x7F800000);  // infinite, or not a number
  return std::bit_cast<float>(sign | rest) * 0x1p112F;                            // moves the exponent's bias
}

inline Bf16 to_bf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if ((bits & 0x7FFFFFFF) > 0x7F800000) return {0x7FC0};
  return {static_cast<uint16_t>((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16)};
}

inline F16 to_f16(float value) {
  const uint32_t sign = (std::bit_cast<uint32_t>(value) >> 16) & 0x8000;
  const uint32_t size = std::bit_cast<uint32_t>(value) & 0x7FFFFFFF;
  uint32_t rest = 0;
  if (size >= 0x47800000) {
    rest = size > 0x7F800000 ? 0x7E00 : 0x7C00;
  } else if (size < 0x38800000) {
    // Adding 0.5 leaves a subnormal's bits, rounded, at the bottom of the sum.
    rest = std::bit_cast<uint32_t>(std::bit_cast<float>(size) + 0.5F) - 0x3F000000;
  } else {
    rest = (size - 0x38000000 + 0xFFF + ((size >> 13) & 1)) >> 13;
  }
  return {static_cast<uint16_t>(sign | rest)};
}

}  // namespace nmt::device
