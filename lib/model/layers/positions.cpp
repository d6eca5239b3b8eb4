#include "model/layers/positions.h"

#include <cmath>

namespace nmt::model {

std::vector<float> sinusoid_table(int64_t first, int64_t count, int64_t width) {
  const int64_t half = width / 2;
  std::vector<float> values(count * width);
  for (int64_t i = 0; i < half; ++i) {
    const double frequency = std::pow(10000.0, -static_cast<double>(i) / static_cast<double>(half - 1));
    for (int64_t row = 0; row < count; ++row) {
      const double angle = static_cast<double>(first + row) * frequency;
      values[row * width + i] = static_cast<float>(std::sin(angle));
      values[row * width + half + i] = static_cast<float>(std::cos(angle));
    }
  }
  return values;
}

}  // namespace nmt::model
