#include <doctest/doctest.h>

#include <cmath>

#include "base/random.h"
#include "device/half.h"
#include "device/scalar_rules.h"

using namespace nmt;
using namespace nmt::device;

TEST_CASE("every finite fp16 value widens by the standard's formula, and narrows back") {
  int wrong = 0;
  for (uint32_t bits = 0; bits < 0x10000; ++bits) {
    const int exponent = static_cast<int>(bits >> 10) & 31, fraction = static_cast<int>(bits) & 1023;
    if (exponent == 31) continue;
    const double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    const float wide = widen(F16{static_cast<uint16_t>(bits)});
    wrong += wide != (bits >> 15 ? -size : size) || to_f16(wide).bits != bits;
  }
  CHECK(wrong == 0);
}

TEST_CASE("narrowing rounds ties to even, overflows to infinity, and keeps NaN") {
  CHECK(widen(to_f16(2049)) == 2048);
  CHECK(widen(to_f16(2051)) == 2052);
  CHECK(widen(to_f16(65519)) == 65504);
  CHECK(widen(to_f16(65520)) == INFINITY);
  CHECK(widen(to_f16(0x1p-25F)) == 0);
  CHECK(widen(to_bf16(257)) == 256);
  CHECK(widen(to_bf16(259)) == 260);
  CHECK(std::isnan(widen(to_f16(NAN))));
  CHECK(std::isnan(widen(to_bf16(NAN))));
}

TEST_CASE("dropout drops at its rate, independently for neighbouring elements and sites") {
  constexpr int rows = 500, cols = 400;
  const uint32_t threshold = dropout_threshold(0.3F);
  Random random(1);
  double dropped = 0, with_neighbour = 0, with_next_site = 0;
  for (int r = 0; r < rows; ++r) {
    const auto key = static_cast<uint32_t>(random.next());
    const auto drops = [&](int site, int c) { return dropout_bits(dropout_row(key, site), c) < threshold; };
    for (int c = 0; c < cols; ++c) {
      dropped += drops(1, c);
      with_neighbour += drops(1, c) && drops(1, c + 1);
      with_next_site += drops(1, c) && drops(2, c);
    }
  }
  CHECK(std::abs(dropped / (rows * cols) - 0.3) < 0.004);
  CHECK(std::abs(with_neighbour / (rows * cols) - 0.09) < 0.003);
  CHECK(std::abs(with_next_site / (rows * cols) - 0.09) < 0.003);
}
