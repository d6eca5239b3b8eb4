#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "model/lstm/time_steps.h"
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

// One sentence in one direction of a layer, with its states or their gradients.
struct Walk {
  std::vector<int64_t> tokens;
  int64_t way;
  std::vector<double> h, c;
};

// Turns the sums of the inputs in `gates` into the opened gates, and notes the old states.
void walk_forward(Walk& walk, const Matrix& weights, Matrix& gates, Matrix& old_h, Matrix& old_c, Matrix& out) {
  const int64_t n = weights.cols;
  for (const int64_t r : walk.tokens) {
    const std::vector<double> h = walk.h;
    for (int64_t j = 0; j < n; ++j) {
      std::array<double, 5> x{0, 0, 0, 0, old_c(r, walk.way * n + j) = walk.c[j]};
      old_h(r, walk.way * n + j) = h[j];
      for (int k = 0; k < 4; ++k) {
        const int64_t unit = (4 * walk.way + k) * n + j;
        x[k] = gates(r, unit);
        for (int64_t p = 0; p < n; ++p) x[k] += h[p] * weights(unit, p);
      }
      const auto y = reference_cell(x);
      for (int k = 0; k < 4; ++k) gates(r, (4 * walk.way + k) * n + j) = y[k];
      walk.c[j] = y[4];
      out(r, j) += walk.h[j] = y[5];
    }
  }
}

// Turns the opened gates into the gradients of their sums.
void walk_backward(Walk& d, const Matrix& weights, Matrix& gates, const Matrix& old_c, const Matrix& d_out) {
  const int64_t n = weights.cols, first = 4 * d.way * n;
  for (auto r = d.tokens.rbegin(); r != d.tokens.rend(); ++r) {
    for (int64_t j = 0; j < n; ++j) {
      double* const gate = &gates(*r, first + j);
      const double i = gate[0], f = gate[n], g = gate[2 * n], o = gate[3 * n], before = old_c(*r, d.way * n + j);
      const double squashed = std::tanh(f * before + i * g), d_h = d.h[j] + d_out(*r, j);
      const double d_c = d.c[j] + d_h * o * (1 - squashed * squashed);
      gate[0] = d_c * g * i * (1 - i), gate[n] = d_c * before * f * (1 - f);
      gate[2 * n] = d_c * i * (1 - g * g), gate[3 * n] = d_h * squashed * o * (1 - o);
      d.c[j] = d_c * f;
    }
    for (int64_t p = 0; p < n; ++p) {
      d.h[p] = 0;
      for (int64_t unit = first; unit < first + 4 * n; ++unit) d.h[p] += gates(*r, unit) * weights(unit, p);
    }
  }
}

void check_lstm_steps(DType type, int64_t n, int32_t ways, const std::vector<int32_t>& lengths) {
  const int64_t slots = std::ssize(lengths), count = std::reduce(lengths.begin(), lengths.end());
  Arena arena(test_device(), 1 << 16);
  const model::TimeSteps times({test_device(), arena}, {.ids = {.rows = count}, .lengths = lengths});
  std::vector<int32_t> slot_of(slots);
  test_device().download_now(slot_of.data(), times.slots());
  Random random(n);
  const auto filled = [&](DType of, int64_t rows, int64_t cols) {
    return Guarded(of, random_matrix(random, rows, cols));
  };
  const Guarded weights(type, random_matrix(random, ways * 4 * n, n, 1 / std::sqrt(n)));
  const Guarded gates = filled(type, count, ways * 4 * n), d_out = filled(type, count, n), out(type, count, n);
  const Guarded old_h(type, count, ways * n), old_c(DType::f32, count, ways * n);
  const Guarded room(type, ways * slots, 4 * n), out_room(type, 2 * count, n);
  const Recurrence layer{&times, ways, weights, gates, old_c, room};
  const Matrix w = weights.read(), from_out = d_out.read();
  Matrix want_gates = gates.read(), want_old_h(count, ways * n), want_old_c(count, ways * n), want_out(count, n);
  const double slack = 6 * rounding_of(type) + 1e-5;

  for (const bool forward : {true, false}) {
    const Guarded h = filled(type, ways * slots, n), c = filled(DType::f32, ways * slots, n);
    Matrix want_h = h.read(), want_c = c.read();
    for (int64_t sentence = 0, first = 0; sentence < slots; first += lengths[sentence++]) {
      for (int64_t way = 0; way < ways; ++way) {
        double *const own_h = &want_h(way * slots + slot_of[sentence], 0), *const own_c = &want_c(
                                                                               way * slots + slot_of[sentence], 0);
        Walk walk{std::vector<int64_t>(lengths[sentence]), way, {own_h, own_h + n}, {own_c, own_c + n}};
        std::iota(walk.tokens.begin(), walk.tokens.end(), first);
        if (way == 1) std::reverse(walk.tokens.begin(), walk.tokens.end());
        if (forward) walk_forward(walk, w, want_gates, want_old_h, want_old_c, want_out);
        if (!forward) walk_backward(walk, w, want_gates, want_old_c, from_out);
        std::copy_n(walk.h.begin(), n, own_h), std::copy_n(walk.c.begin(), n, own_c);
      }
    }
    const Tensor h0 = h.row_range(0, slots), h1 = h.row_range((ways - 1) * slots, slots);
    const Tensor c0 = c.row_range(0, slots), c1 = c.row_range((ways - 1) * slots, slots);
    if (forward) test_device().run(LstmSteps{layer, {h0, h1}, {c0, c1}, old_h, out, out_room});
    if (!forward) test_device().run(LstmStepsBackward{layer, {h0, h1}, {c0, c1}, d_out});
    check_close(gates.read(), want_gates, 0, slack);
    check_close(h.read(), want_h, 0, slack);
    check_close(c.read(), want_c, 0, slack);
  }
  check_close(out.read(), want_out, 0, slack);
  check_close(old_h.read(), want_old_h, 0, slack);
  check_close(old_c.read(), want_old_c, 0, slack);
}

}  // namespace

TEST_CASE("op: LstmSteps and its gradient match a walk through each sentence by itself") {
  std::vector<int32_t> many(19);
  for (int32_t i = 0; i < 19; ++i) many[i] = 1 + i * 7 % 5;
  for_each_type([&](DType type) {
    check_lstm_steps(type, 13, 2, {3, 1, 6});
    check_lstm_steps(type, 8, 1, many);
    check_lstm_steps(type, 16, 1, {4});
    check_lstm_steps(type, 32, 2, many);
  });
  check_lstm_steps(DType::bf16, 128, 2, {2, 1});
}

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
