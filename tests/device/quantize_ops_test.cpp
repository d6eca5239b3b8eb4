#include <cmath>

#include "support/devices.h"

using namespace nmt;
using namespace nmt::device;
using namespace nmt::test;

namespace {

// Half a step of each value's block.
Matrix half_steps(const Matrix& values) {
  Matrix halves(values.rows, values.cols);
  for (int64_t r = 0; r < values.rows; ++r) {
    for (int64_t c = 0; c < values.cols; ++c) {
      for (int64_t k = c / 128 * 128; k < std::min(c / 128 * 128 + 128, values.cols); ++k)
        halves(r, c) = std::max(halves(r, c), std::abs(values(r, k)) / 254);
    }
  }
  return halves;
}

}  // namespace

TEST_CASE("op: Quantize comes within half a step of each block, and its error is the rest") {
  for (const int64_t cols : {1, 77, 128, 1030, 17001}) {
    Random random(cols);
    Matrix values = random_matrix(random, 2, cols);
    for (int64_t c = 0; c < cols; ++c) values(1, c) *= c < 128 ? 0 : c < 256 ? 1e-6 : 1e3;
    const Guarded in(DType::f32, values, 3), error(DType::f32, Matrix(2, cols), 1), out(DType::f32, 2, cols, 2);
    const Guarded packed(DType::i32, 1, 2 * quantized_words(cols));
    test_device().run(Quantize{.out = packed, .in = in, .error = error});
    test_device().run(Dequantize{.out = out, .parts = packed});
    packed.read();
    const Matrix exact = in.read(), found = out.read(), left = error.read(), halves = half_steps(exact);
    int64_t wrong = 0;
    for (size_t i = 0; i < exact.values.size(); ++i) {
      const double missing = exact.values[i] - found.values[i];
      wrong += !(std::abs(missing) <= 1.001 * halves.values[i] &&
                 std::abs(missing - left.values[i]) <= 1e-3 * halves.values[i]);
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("op: Quantize takes listed rows less a base, and Dequantize adds up several parts into listed rows") {
  for_each_type([](DType type) {
    constexpr int64_t cols = 141;
    // Whole numbers with 127 in each block have a step of 1, and so lose nothing.
    const auto change = [](int64_t r, int64_t c) {
      return c % 128 == 0 ? 127.0 : static_cast<double>((r * 7 + c) % 50 - 25);
    };
    Matrix target(5, cols), expected(5, cols, 2);
    for (int64_t r = 0; r < 5; ++r) {
      for (int64_t c = 0; c < cols; ++c) {
        target(r, c) = 2 + change(r, c) - 1;
        if (r % 2 == 0) expected(r, c) += 2 * change(r, c);
      }
    }
    const Guarded in(DType::f32, target), base(type, Matrix(5, cols, 2), 3), list = guarded_list({4, 0, 2});
    const Guarded parts(DType::i32, 2, 3 * quantized_words(cols), 1);
    for (int64_t part = 0; part < 2; ++part) {
      const Guarded error(DType::f32, Matrix(5, cols, 1));
      test_device().run(Quantize{parts.row_range(part, 1), in, list, base, error, list});
      CHECK(std::abs(error.read()(2, 9)) < 1e-4);
      CHECK(error.read()(3, 9) == 1);
    }
    test_device().run(Dequantize{base, list, parts, true});
    check_close(base.read(), expected, 0, 1e-3);
  });
}

TEST_CASE("op: Quantize passes an overflow on, and keeps it out of the error") {
  for (const double bad : {double{INFINITY}, double{NAN}}) {
    Matrix values(1, 256, 1);
    values(0, 130) = bad;
    const Guarded in(DType::f32, values), error(DType::f32, Matrix(1, 256)), out(DType::f32, 1, 256);
    const Guarded packed(DType::i32, 1, quantized_words(256));
    test_device().run(Quantize{.out = packed, .in = in, .error = error});
    test_device().run(Dequantize{.out = out, .parts = packed});
    CHECK(out.read()(0, 127) == doctest::Approx(1));
    CHECK(std::isnan(out.read()(0, 130)));
    check_close(error.read(), Matrix(1, 256), 0, 1e-6);
  }
}
