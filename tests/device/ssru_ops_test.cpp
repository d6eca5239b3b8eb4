#include <cmath>
#include <numeric>

#include "support/devices.h"

using namespace nmt;
using namespace nmt::device;
using namespace nmt::test;

namespace {

double next_cell(const Matrix& projected, const Matrix& bias, int64_t row, int64_t col, double before) {
  const double kept = 1 / (1 + std::exp(-projected(row, bias.cols + col) - bias(0, col)));
  return kept * before + (1 - kept) * projected(row, col);
}

// The sentences have 1, 6 and 3 tokens.
Matrix cells_of(const Matrix& projected, const Matrix& bias) {
  Matrix cells(10, bias.cols);
  for (int64_t r = 0; r < cells.rows; ++r) {
    for (int64_t c = 0; c < cells.cols; ++c)
      cells(r, c) = next_cell(projected, bias, r, c, r == 0 || r == 1 || r == 7 ? 0 : cells(r - 1, c));
  }
  return cells;
}

Matrix rectified(Matrix cells) {
  for (double& value : cells.values) value = std::max(value, 0.0);
  return cells;
}

}  // namespace

TEST_CASE("op: Ssru matches its definition, and its gradient finite differences") {
  for_each_type([](DType type) {
    for (const int64_t width : {16, 21}) {
      Random random(width);
      Matrix values = random_matrix(random, 10, 2 * width, 3);
      values(2, width) = -300, values(3, width + 1) = 300;  // where an exponential overflows
      const Guarded projected(type, values, width % 2), bias(type, random_matrix(random, 1, width));
      const Guarded out(type, 10, width, 8), cells(DType::f32, 10, width),
          d_out(type, random_matrix(random, 10, width));
      const Guarded spans = guarded_list({0, 1, 0, 1, 1, 6, 1, 6, 7, 3, 7, 3}, 4);
      Matrix x = projected.read(), d_x(10, 2 * width);
      const Matrix b = bias.read(), arriving = d_out.read();
      const auto loss_with = [&](size_t index, double change) {
        Matrix changed = x;
        changed.values[index] += change;
        const Matrix y = rectified(cells_of(changed, b));
        return std::inner_product(y.values.begin(), y.values.end(), arriving.values.begin(), 0.0);
      };
      for (size_t i = 0; i < x.values.size(); ++i) d_x.values[i] = (loss_with(i, 1e-7) - loss_with(i, -1e-7)) / 2e-7;
      const Ssru op{out, cells, projected, bias, spans};
      test_device().run(op);
      test_device().run(SsruBackward{op, d_out});
      check_close(cells.read(), cells_of(x, b), 1e-6, 2e-5);
      check_close(out.read(), rectified(cells_of(x, b)), rounding_of(type) + 1e-6, 2e-5);
      check_close(projected.read(), d_x, rounding_of(type) + 1e-6, 2e-5);
    }
  });
}

TEST_CASE("op: a step of Ssru goes on from each row's own earlier cell, or from 0") {
  for_each_type([](DType type) {
    Random random(1);
    const std::vector<int32_t> rows{2, -1, 0, 2};
    const Guarded projected(type, random_matrix(random, 4, 42, 3)), bias(type, random_matrix(random, 1, 21));
    const Guarded earlier(DType::f32, random_matrix(random, 3, 21), 3), out(type, 4, 21), cells(DType::f32, 4, 21);
    const Guarded list = guarded_list(rows);
    test_device().run(Ssru{out, cells, projected, bias, {}, earlier, list});
    const Matrix x = projected.read(), b = bias.read(), before = earlier.read();
    Matrix expected(4, 21);
    for (int64_t r = 0; r < 4; ++r) {
      for (int64_t c = 0; c < 21; ++c) expected(r, c) = next_cell(x, b, r, c, rows[r] < 0 ? 0 : before(rows[r], c));
    }
    check_close(cells.read(), expected, 1e-6, 2e-5);
    check_close(out.read(), rectified(expected), rounding_of(type) + 1e-6, 2e-5);
  });
}
