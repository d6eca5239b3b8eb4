// fp32 operands for a CPU device.
#pragma once

#include <cmath>
#include <functional>
#include <vector>

#include "device/tensor.h"

namespace nmt::test {

// A host matrix whose rows are followed by NaN, which spoils a result that reads it.
struct Floats : Tensor {
  Floats(int64_t height, int64_t width, const std::function<double(int64_t, int64_t)>& value)
      : memory(height * (width + 3), NAN) {
    static_cast<Tensor&>(*this) = {memory.data(), DType::f32, height, width, width + 3};
    for (int64_t i = 0; i < size(); ++i) (*this)(i / cols, i % cols) = static_cast<float>(value(i / cols, i % cols));
  }
  float& operator()(int64_t r, int64_t c) const { return row<float>(r)[c]; }
  std::vector<float> memory;
};

}  // namespace nmt::test
