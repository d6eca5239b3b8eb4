// Measures that outliers do not sway, and logistic regression on a few features.
#pragma once

#include <array>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace nmt::prepare::filter {

// The value that this share, below 1, of the values come before; 0 if there are none.
double quantile(std::vector<double> values, double share);
inline double median(std::vector<double> values) { return quantile(std::move(values), 0.5); }
// The standard deviation of a normal distribution with the same median distance from the median.
double spread(std::vector<double> values);

using Features = std::array<double, 3>;

inline double sigmoid(double log_odds) { return 1 / (1 + std::exp(-log_odds)); }

struct Observation {
  Features features;
  bool is_positive;
  double weight;
};

struct Logistic {
  Features weights{};

  double log_odds(const Features& features) const {
    return std::inner_product(weights.begin(), weights.end(), features.begin(), 0.0);
  }
};

// Gives both classes the weight of the lighter, so that the odds are a ratio of likelihoods. Each weight of the result
// has a standard normal prior.
Logistic fit_logistic(std::span<const Observation> observations);

}  // namespace nmt::prepare::filter
