#include <cmath>
#include <numbers>

#include "device/reference_dropout.h"

using namespace nmt;
using namespace nmt::device;
using namespace nmt::test;

namespace {

double activated(Activation function, double x) {
  if (function == Activation::relu) return std::max(x, 0.0);
  if (function == Activation::swish) return x / (1 + std::exp(-x));
  if (function == Activation::gelu) return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2;
  return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
}

void check_activation(DType type, Activation function, bool gated, int64_t rows, int64_t cols, float rate) {
  Random random(rows);
  Matrix values = random_matrix(random, rows, gated ? 2 * cols : cols, 5);
  values(0, 0) = -300, values(0, 1) = 300;  // where an exponential overflows
  const Guarded in(type, values, rows % 2), out(type, rows, cols, 8), d_out(type, random_matrix(random, rows, cols));
  const ReferenceDropout dropout(random, rows, rate);
  const Matrix x = in.read(), arriving = d_out.read();
  Matrix expected(rows, cols), d_in(rows, x.cols);
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t c = 0; c < cols; ++c) {
      const double y = activated(function, x(r, c)), value = gated ? x(r, cols + c) : 1, kept = dropout.factor(r, c);
      const double slope = (activated(function, x(r, c) + 1e-6) - activated(function, x(r, c) - 1e-6)) / 2e-6;
      expected(r, c) = y * value * kept;
      d_in(r, c) = arriving(r, c) * kept * value * slope;
      if (gated) d_in(r, cols + c) = arriving(r, c) * kept * y;
    }
  }
  const Activate op{out, in, function, dropout.operand()};
  test_device().run(op);
  test_device().run(ActivateBackward{op, d_out});
  check_close(out.read(), expected, rounding_of(type) + 1e-6, 2e-5);
  check_close(in.read(), d_in, rounding_of(type) + 1e-6, 2e-5);
}

}  // namespace

TEST_CASE("op: Activate and its gradient match each function's definition, gated or not") {
  for_each_type([](DType type) {
    for (const Activation function : {Activation::relu, Activation::swish, Activation::gelu, Activation::gelu_tanh}) {
      for (const bool gated : {false, true}) {
        check_activation(type, function, gated, 2, 64, 0);
        check_activation(type, function, gated, 37, 45, 0.3F);
      }
    }
  });
}
