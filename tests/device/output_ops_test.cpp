#include <array>
#include <cmath>

#include "support/devices.h"

using namespace nmt;
using namespace nmt::device;
using namespace nmt::test;

namespace {

Matrix log_softmax(Matrix x) {
  for (int64_t r = 0; r < x.rows; ++r) {
    double total = 0;
    for (int64_t c = 0; c < x.cols; ++c) total += std::exp(x(r, c));
    for (int64_t c = 0; c < x.cols; ++c) x(r, c) -= std::log(total);
  }
  return x;
}

constexpr std::array<std::array<int64_t, 3>, 6> sizes{
    {{1, 5, 0}, {6, 37, 3}, {3, 512, 0}, {9, 2051, 5}, {40, 9, 7}, {1, 33003, 0}}};

}  // namespace

TEST_CASE("op: CrossEntropy gives the smoothed loss and, on request, its scaled gradient") {
  for_each_type([](DType type) {
    for (const auto& [rows, cols, gap] : sizes) {
      Random random(cols);
      // The largest logits would overflow an exponential that did not first subtract the maximum.
      const Guarded logits(type, random_matrix(random, rows, cols, cols == 37 ? 120 : 6), gap);
      const Guarded totals(DType::f32, Matrix(1, 2, 1));
      const Matrix before = logits.read(), log_p = log_softmax(before);
      std::vector<int32_t> targets(rows);
      Matrix sums(1, 2, 1), gradient(rows, cols);
      for (int64_t r = 0; r < rows; ++r) {
        targets[r] = static_cast<int32_t>(r == 0 ? cols - 1 : random.below(cols));
        sums(0, 1) -= 2 * log_p(r, targets[r]);
        for (int64_t c = 0; c < cols; ++c) {
          const double wanted = (c == targets[r] ? 0.9 : 0) + 0.1 / log_p.cols;
          sums(0, 0) -= 2 * wanted * log_p(r, c);
          gradient(r, c) = 0.25 * 8 * (std::exp(log_p(r, c)) - wanted);
        }
      }
      const Guarded target_list = guarded_list(targets);
      const DeviceBuffer state = put_state({.loss_scale = 8});
      test_device().run(CrossEntropy{logits, target_list, totals, {}, 0.1F, 0.25F});
      check_close(logits.read(), before, 0, 0);
      test_device().run(CrossEntropy{logits, target_list, totals, state, 0.1F, 0.25F});
      check_close(totals.read(), sums, 1e-5, 1e-5);
      check_close(logits.read(), gradient, rounding_of(type) + 1e-5, 1e-6);
    }
  });
}

TEST_CASE("op: CrossEntropy gives each row's own NLL, and leaves out the rows with no target") {
  for_each_type([](DType type) {
    Random random(1);
    const Guarded logits(type, random_matrix(random, 4, 37, 5), 3), targets = guarded_list({5, -1, 36, -1});
    const Guarded totals(DType::f32, Matrix(1, 2)), nll(DType::f32, 4, 1);
    const Matrix log_p = log_softmax(logits.read());
    Matrix expected(4, 1), gradient(4, 37);
    for (const auto& [r, target] : {std::pair(0, 5), std::pair(2, 36)}) {
      expected(r, 0) = -log_p(r, target);
      for (int64_t c = 0; c < 37; ++c) gradient(r, c) = std::exp(log_p(r, c)) - (c == target ? 1 : 0);
    }
    const DeviceBuffer state = put_state({});
    test_device().run(CrossEntropy{logits, targets, totals, state, 0, 1, nll});
    check_close(nll.read(), expected, 1e-6, 1e-6);
    check_close(totals.read(), Matrix(1, 2, expected(0, 0) + expected(2, 0)), 1e-6, 1e-6);
    check_close(logits.read(), gradient, rounding_of(type) + 1e-5, 1e-7);
  });
}
