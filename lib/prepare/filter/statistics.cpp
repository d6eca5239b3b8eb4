#include "prepare/filter/statistics.h"

#include <algorithm>

namespace nmt::prepare::filter {
namespace {

constexpr size_t feature_count = std::tuple_size_v<Features>;

// Gauss-Jordan elimination. The matrix is positive definite, so it needs no pivoting.
Features solve(std::array<Features, feature_count> matrix, Features right) {
  for (size_t pivot = 0; pivot < feature_count; ++pivot) {
    for (size_t row = 0; row < feature_count; ++row) {
      if (row == pivot) continue;
      const double factor = matrix[row][pivot] / matrix[pivot][pivot];
      for (size_t column = 0; column < feature_count; ++column) matrix[row][column] -= factor * matrix[pivot][column];
      right[row] -= factor * right[pivot];
    }
  }
  for (size_t row = 0; row < feature_count; ++row) right[row] /= matrix[row][row];
  return right;
}

}  // namespace

double quantile(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  const auto place = values.begin() + static_cast<ptrdiff_t>(share * static_cast<double>(values.size()));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

double spread(std::vector<double> values) {
  const double middle = median(values);
  for (double& value : values) value = std::abs(value - middle);
  return 1.4826 * median(std::move(values));
}

// Newton's method.
Logistic fit_logistic(std::span<const Observation> observations) {
  std::array<double, 2> totals{1e-9, 1e-9};
  for (const Observation& seen : observations) totals[seen.is_positive ? 1 : 0] += seen.weight;
  const double lighter = std::min(totals[0], totals[1]);
  Logistic model;
  for (int round = 0; round < 20; ++round) {
    Features slope = model.weights;
    std::array<Features, feature_count> curvature{};
    for (size_t i = 0; i < feature_count; ++i) curvature[i][i] = 1;
    for (const auto& [features, is_positive, own_weight] : observations) {
      const double weight = own_weight * lighter / totals[is_positive ? 1 : 0],
                   chance = sigmoid(model.log_odds(features));
      for (size_t i = 0; i < feature_count; ++i) {
        slope[i] += weight * (chance - (is_positive ? 1 : 0)) * features[i];
        for (size_t j = 0; j < feature_count; ++j)
          curvature[i][j] += weight * chance * (1 - chance) * features[i] * features[j];
      }
    }
    const Features step = solve(curvature, slope);
    for (size_t i = 0; i < feature_count; ++i) model.weights[i] -= step[i];
    if (std::ranges::all_of(step, [](double change) { return std::abs(change) < 1e-2; })) break;
  }
  return model;
}

}  // namespace nmt::prepare::filter
