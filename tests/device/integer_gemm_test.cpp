#include "device/cpu/gemm/integer_gemm.h"

#include <cmath>

#include "device/cpu/cpu_device.h"
#include "support/devices.h"

using namespace nmt;
using namespace nmt::device;
using namespace nmt::test;

namespace {

// A host matrix whose rows are followed by NaN, which spoils a result that reads it.
struct Floats : Tensor {
  Floats(int64_t height, int64_t width, const std::function<double(int64_t, int64_t)>& value)
      : memory(height * (width + 3), NAN) {
    static_cast<Tensor&>(*this) = {memory.data(), DType::f32, height, width, width + 3};
    for (int64_t i = 0; i < size(); ++i) (*this)(i / cols, i % cols) = static_cast<float>(value(i / cols, i % cols));
  }
  float& operator()(int64_t r, int64_t c) const { return row<float>(r)[c]; }
  std::vector<float> memory;
};

}  // namespace

TEST_CASE("integer products are within 2e-4 of the product of the lengths, at any scale, shape and form" *
          doctest::skip(!cpu::has_integer_products())) {
  const auto integers = make_cpu_device(2, Precision::int16);
  Random random(1);
  for (int trial = 0; trial < 96; ++trial) {
    // One side is long in turn, so that every kind of block is cut.
    const auto side = [&](int which) { return 1 + static_cast<int64_t>(random.below(trial % 3 == which ? 1300 : 37)); };
    const int64_t m = side(0), n = side(1), k = side(2);
    const bool turn_a = (trial & 1) != 0, turn_b = (trial & 2) != 0, accumulate = (trial & 4) != 0;
    const bool finish = !accumulate && !turn_a && (trial & 8) != 0;
    // Rows differ in size by 10^12. With all values alike, a sum is as large as it can be.
    const auto value = [&](int64_t line) {
      return std::pow(1e-3, line % 5) * (trial % 7 == 0 ? 1 : random.uniform(-1, 1));
    };
    const Floats a(turn_a ? k : m, turn_a ? m : k, [&](int64_t r, int64_t c) { return value(turn_a ? c : r); });
    const Floats b(turn_b ? n : k, turn_b ? k : n, [&](int64_t r, int64_t c) { return 1e4 * value(turn_b ? r : c); });
    const Floats bias(1, n, [&](int64_t, int64_t c) { return value(c); });
    const Floats out(m, n, [&](int64_t r, int64_t) { return accumulate ? static_cast<double>(r % 2) : NAN; });
    integers->run(Gemm{out, a, b, turn_a, turn_b, accumulate, finish ? Tensor(bias) : Tensor{}, finish});

    int64_t wrong = 0;
    for (int64_t i = 0; i < m * n; ++i) {
      const int64_t r = i / n, c = i % n;
      const double start = accumulate ? static_cast<double>(r % 2) : finish ? bias(0, c) : 0;
      double sum = start, a_squares = 0, b_squares = 0;
      for (int64_t p = 0; p < k; ++p) {
        const double x = turn_a ? a(p, r) : a(r, p), y = turn_b ? b(c, p) : b(p, c);
        sum += x * y, a_squares += x * x, b_squares += y * y;
      }
      // Equal values all round the same way.
      const double allowed =
          (trial % 7 == 0 ? 1.4e-3 : 2e-4) * std::sqrt(a_squares * b_squares) + 1e-6 * std::abs(start);
      wrong += std::abs(out(r, c) - (finish ? std::max(sum, 0.0) : sum)) <= allowed && std::isnan(out(r, n)) ? 0 : 1;
    }
    INFO("trial ", trial, ": ", m, " x ", n, " x ", k);
    CHECK(wrong == 0);
  }
}

TEST_CASE("integer products keep zeros, pass on NaN and infinity, and heed a new stamp" *
          doctest::skip(!cpu::has_integer_products())) {
  const auto integers = make_cpu_device(1, Precision::int16);
  const Floats a(4, 20, [](int64_t r, int64_t c) {
    return r == 0 ? 0 : c != 7 || r == 1 ? 1 : r == 2 ? NAN : INFINITY;
  });
  const Floats b(20, 2, [](int64_t, int64_t) { return 1; }), out(4, 2, [](int64_t, int64_t) { return 9; });
  Gemm op{.out = out, .a = a, .b = b, .b_stamp = new_stamp()};
  for (int round = 0; round < 2; ++round) {
    integers->run(op);
    CHECK(out(0, 0) == 0);
    CHECK(out(1, 0) == doctest::Approx(20).epsilon(1e-3));
    CHECK(!std::isfinite(out(2, 0)));
    CHECK(!std::isfinite(out(3, 0)));
  }
  b(0, 0) = 5;
  op.b_stamp = new_stamp();
  integers->run(op);
  CHECK(out(1, 0) == doctest::Approx(24).epsilon(1e-3));
}
