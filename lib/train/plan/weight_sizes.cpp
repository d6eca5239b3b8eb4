#include "train/plan/weight_sizes.h"

#include <algorithm>
#include <cmath>

namespace nmt::train {

// Few factors differ, so that many tensors can share an op. A bias that is still zero must be able to move.
RateFactors rate_factors_for(const WeightSizes& sizes, double power) {
  constexpr double least = 1.0 / 8, most = 64;
  RateFactors factors;
  if (power == 0 || sizes.typical == 0) return factors;
  for (const auto& [name, size] : sizes.by_tensor) {
    const double doublings = power * std::log2(std::clamp(size / sizes.typical, least, most));
    factors[name] = static_cast<float>(std::exp2(std::round(2 * doublings) / 2));
  }
  return factors;
}

}  // namespace nmt::train
