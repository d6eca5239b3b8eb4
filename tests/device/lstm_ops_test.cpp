#include <array>
#include <cmath>

#include "support/devices.h"

using namespace nmt;
using namespace nmt::device;
using namespace nmt::test;

namespace {

// One unit: from the sums of its four gates, and the old c, to the gates, the new c and the new h.
std::array<double, 6> reference_cell(const std::array<double, 5>& x) {
  const auto sigmoid = [](double value) { return 1 / (1 + std::exp(-value)); };
  const double i = sigmoid(x[0]), f = sigmoid(x[1]), g = std::tanh(x[2]), o = sigmoid(x[3]), c = f * x[4] + i * g;
  return {i, f, g, o, c, o * std::tanh(c)};
}

}  // namespace

TEST_CASE("op: LstmCell follows the formula on the listed rows, and its backward step finite differences") {
  for_each_type([](DType type) {
    for (const int64_t n : {1, 13, 40}) {
      Random random(n);
      const std::vector<int32_t> listed{4, 0, 2};
      Matrix inputs = random_matrix(random, 5, 4 * n, 2);
      inputs(4, 0) = 300, inputs(0, 2 * n) = -300;  // which must saturate, not overflow
      const Guarded rows = guarded_list(listed), gates(type, inputs, 3), sums(type, random_matrix(random, 3, 4 * n));
      const Guarded h(type, random_matrix(random, 3, n)), c(DType::f32, random_matrix(random, 3, n), 1);
      const Guarded old_h(type, Matrix(5, n), 2), old_c(DType::f32, Matrix(5, n)),
          out(type, random_matrix(random, 5, n));
      const Guarded d_h(type, random_matrix(random, 3, n)), d_c(DType::f32, random_matrix(random, 3, n));
      const Guarded d_out(type, random_matrix(random, 5, n), 1), d_sums(type, 3, 4 * n);
      const bool accumulate = n > 1;

      const Matrix recurrent = sums.read(), from_h = d_h.read(), from_out = d_out.read();
      Matrix want_gates = gates.read(), want_h = h.read(), want_c = c.read(), want_out = out.read(),
             want_d_c = d_c.read();
      Matrix want_old_h(5, n), want_old_c(5, n), want_d_gates = want_gates, want_d_sums(3, 4 * n);
      for (int64_t unit = 0; unit < 3 * n; ++unit) {
        const int64_t s = unit / n, j = unit % n, r = listed[s];
        std::array<double, 5> x{}, slopes{};
        for (int k = 0; k < 4; ++k) x[k] = want_gates(r, k * n + j) + recurrent(s, k * n + j);
        x[4] = want_old_c(r, j) = want_c(s, j);
        want_old_h(r, j) = want_h(s, j);
        const auto loss_with = [&](int k, double step) {
          std::array<double, 5> moved = x;
          moved[k] += step;
          const auto y = reference_cell(moved);
          return y[4] * want_d_c(s, j) + y[5] * (from_h(s, j) + from_out(r, j));
        };
        for (int k = 0; k < 5; ++k) slopes[k] = (loss_with(k, 1e-5) - loss_with(k, -1e-5)) / 2e-5;
        const auto y = reference_cell(x);
        for (int k = 0; k < 4; ++k) {
          want_gates(r, k * n + j) = y[k];
          want_d_gates(r, k * n + j) = want_d_sums(s, k * n + j) = slopes[k];
        }
        want_c(s, j) = y[4], want_h(s, j) = y[5], want_d_c(s, j) = slopes[4];
        want_out(r, j) = y[5] + (accumulate ? want_out(r, j) : 0);
      }

      const double rounding = rounding_of(type);
      test_device().run(LstmCell{h, c, sums, rows, gates, old_h, old_c, out, accumulate});
      check_close(gates.read(), want_gates, rounding, 2e-6);
      check_close(h.read(), want_h, rounding, 2e-6);
      check_close(c.read(), want_c, 0, 2e-6);
      check_close(out.read(), want_out, rounding, 2e-6);
      check_close(old_h.read(), want_old_h, 0, 0);
      check_close(old_c.read(), want_old_c, 0, 0);
      test_device().run(LstmCellBackward{d_h, d_c, d_sums, rows, gates, old_c, d_out});
      check_close(gates.read(), want_d_gates, 0, 4 * rounding + 1e-5);
      check_close(d_sums.read(), want_d_sums, 0, 4 * rounding + 1e-5);
      check_close(d_c.read(), want_d_c, 0, 4 * rounding + 1e-5);
    }
  });
}
