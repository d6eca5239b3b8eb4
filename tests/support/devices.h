// The devices that the op and model tests run on, and host copies of their tensors.
#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <vector>

#include "base/random.h"
#include "device/device.h"

namespace nmt::test {

// The device that the variable NMT_TEST_DEVICE names, by default the CPU with three threads.
device::Device& test_device();

// Calls `check` once for each number type.
void for_each_type(const std::function<void(DType)>& check);

// The largest relative error of one rounding to this type.
double rounding_of(DType type);

// A host matrix of doubles.
struct Matrix {
  int64_t rows = 0, cols = 0;
  std::vector<double> values;

  Matrix() = default;
  Matrix(int64_t rows, int64_t cols, double value = 0) : rows(rows), cols(cols), values(rows * cols, value) {}
  double& operator()(int64_t r, int64_t c) { return values[r * cols + c]; }
  double operator()(int64_t r, int64_t c) const { return values[r * cols + c]; }
};

Matrix random_matrix(Random& random, int64_t rows, int64_t cols, double spread = 1);

// A device tensor between guard zones, whose rows may be followed by `gap` guard elements. The guards hold NaN, which
// spoils a result that reads them, and read() checks that nothing wrote to them.
class Guarded : public Tensor {
 public:
  // The values are rounded to `type`.
  Guarded(DType type, const Matrix& values, int64_t gap = 0);
  // Filled with NaN.
  Guarded(DType type, int64_t rows, int64_t cols, int64_t gap = 0);

  Matrix read() const;

 private:
  device::DeviceBuffer whole_;
};

Guarded guarded_list(const std::vector<int32_t>& values, int64_t cols = 1);

// A StepState on the device.
device::DeviceBuffer put_state(const device::StepState& state);

// Checks that each value is within `rounding` of its own size, plus `slack`.
void check_close(const Matrix& found, const Matrix& expected, double rounding, double slack);

}  // namespace nmt::test
