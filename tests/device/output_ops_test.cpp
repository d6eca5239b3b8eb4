#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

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

TEST_CASE("op: TopK gives the pinned id and the best others, with ties to the lowest id") {
  for (const auto& [rows, cols, gap] : sizes) {
    Random random(cols);
    Matrix values = random_matrix(random, rows, cols, 20);
    for (double& value : values.values) value = std::round(value);
    const int64_t k = std::min<int64_t>(cols - 4, cols == 512 ? 40 : 5);
    const Guarded logits(DType::f32, values, gap), log_probs(DType::f32, rows, 1 + k), ids(DType::i32, rows, 1 + k);
    test_device().run(TopK{log_probs, ids, logits, 2, 4});
    const Matrix log_p = log_softmax(values);
    Matrix best(rows, 1 + k), best_ids(rows, 1 + k);
    for (int64_t r = 0; r < rows; ++r) {
      std::vector<int> order(cols - 4);
      std::iota(order.begin(), order.end(), 4);
      std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return values(r, a) > values(r, b); });
      order.insert(order.begin(), 2);
      for (int64_t i = 0; i <= k; ++i) {
        best_ids(r, i) = order[i];
        best(r, i) = log_p(r, order[i]);
      }
    }
    check_close(ids.read(), best_ids, 0, 0);
    check_close(log_probs.read(), best, 1e-6, 1e-5);
  }
}
