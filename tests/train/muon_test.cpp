#include "train/update/muon.h"

#include <cmath>
#include <numeric>

#include "device/cpu/cpu_device.h"
#include "device/cpu/gemm/int16_gemm.h"
#include "support/devices.h"

using namespace nmt;
using namespace nmt::train;
using namespace nmt::test;

namespace {

// By power iteration. It comes from below, so it is close only if that value stands out, as one that has escaped does.
double largest_singular_value(const Tensor& x, Random& random) {
  const int64_t cols = x.cols;
  std::vector<double> v(cols);
  for (double& value : v) value = random.uniform(-1, 1);
  double length = 0;
  for (int round = 0; round < 6; ++round) {
    std::vector<double> next(cols);
    for (int64_t r = 0; r < x.rows; ++r) {
      const float* row = x.row<float>(r);
      const double along = std::inner_product(v.begin(), v.end(), row, 0.0);
      for (int64_t c = 0; c < cols; ++c) next[c] += along * row[c];
    }
    length = std::sqrt(std::inner_product(next.begin(), next.end(), next.begin(), 0.0));
    for (int64_t c = 0; c < cols; ++c) v[c] = next[c] / length;
  }
  return std::sqrt(length);
}

// One direction over noise, like the gradient of a layer whose inputs are much alike. With a `spread` of 0 all values
// of that direction have one size, and with more a few stand out.
void fill_gradient(const Tensor& x, double noise, double spread, Random& random) {
  const int64_t rows = x.rows, cols = x.cols;
  std::vector<double> sides(rows + cols);
  for (double& value : sides) value = (random.below(2) == 0 ? 1 : -1) * std::pow(random.uniform(0, 1), spread);
  for (int64_t i = 0; i < rows * cols; ++i)
    x.row<float>(0)[i] = static_cast<float>(sides[i / cols] * sides[rows + i % cols] + noise * random.uniform(-1, 1));
}

}  // namespace

// The polynomials are steep past their range, so a value that rounding pushes out of it grows by thousands.
TEST_CASE("orthogonalising a wide layer's gradient gives a largest singular value near 1, in every precision") {
  using enum device::Precision;
  for (const device::Precision precision : {int8, int16, bf16, fp32}) {
    if (precision == int16 && !device::cpu::has_int16_gemm()) continue;
    const auto cpu = device::make_cpu_device(2, precision);
    for (const auto& shape : std::vector<std::array<int64_t, 2>>{{640, 256}, {256, 320}, {320, 320}}) {
      const int64_t rows = shape[0], cols = shape[1], side = std::min(rows, cols);
      const MuonRoom room(*cpu, precision == bf16 ? DType::bf16 : DType::f32, rows * cols, side * side, 1);
      const Tensor stack = room.matrices.view(0, rows, cols);
      std::vector<float> values(rows * cols);
      const Tensor x = Tensor::dense(values.data(), DType::f32, rows, cols);
      Random random(1);
      for (const auto& gradient : std::vector<std::array<double, 2>>{{0, 0}, {0, 1}, {1, 0}, {1, 8}}) {
        const double noise = gradient[0], spread = gradient[1];
        fill_gradient(x, noise, spread, random);
        cpu->run(device::Copy{stack, x});
        cpu->run(device::Copy{x, orthogonalise(*cpu, room, stack, 1)});
        const double largest = largest_singular_value(x, random);
        INFO(name_of(precision), ", ", rows, " x ", cols, ", noise ", noise, ", spread ", spread);
        CHECK(std::abs(largest - 1) < 0.25);
      }
    }
  }
}
