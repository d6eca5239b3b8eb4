// Adam moves a weight by about the rate, however large that weight is. But the tensors of one pretrained model differ
// in size by hundreds of times, so that no one rate suits them all.
#pragma once

#include <map>
#include <string>

namespace nmt::train {

// A size is the root of the mean square.
struct WeightSizes {
  std::map<std::string, double> by_tensor;
  double typical = 0;  // the median of the inner matrices
};

// What the rate of each tensor is multiplied by. One that is not named has the plain rate.
using RateFactors = std::map<std::string, float>;

RateFactors rate_factors_for(const WeightSizes& sizes, double power);

}  // namespace nmt::train
