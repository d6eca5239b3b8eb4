#include "train/update/optimizer.h"

#include <array>
#include <cmath>
#include <numbers>

#include "support/devices.h"

using namespace nmt;
using namespace nmt::train;
using namespace nmt::test;

namespace {

// Entry i of vector k of the orthonormal sine basis with n dimensions.
double sine_basis(int64_t n, int64_t k, int64_t i) {
  const auto size = static_cast<double>(n + 1);
  return std::sqrt(2 / size) * std::sin(std::numbers::pi * static_cast<double>((k + 1) * (i + 1)) / size);
}

}  // namespace

TEST_CASE("op: orthogonalising keeps the singular vectors, and brings the singular values near 1") {
  const std::array<double, 5> values{1, 0.6, 0.3, 0.1, 0.03};
  for (const DType type : {DType::f32, DType::bf16}) {
    for (const auto& [rows, cols] : std::vector<std::array<int64_t, 2>>{{6, 6}, {19, 7}, {8, 21}}) {
      Matrix x(rows, cols);
      for (int64_t i = 0; i < rows * cols; ++i) {
        for (int k = 0; k < 5; ++k)
          x.values[i] += 1e-4 * values[k] * sine_basis(rows, k, i / cols) * sine_basis(cols, k, i % cols);
      }
      const MuonRoom room(test_device(), type, rows * cols, std::min(rows, cols));
      const Guarded in(type, x), out(type, rows, cols);
      test_device().run(device::Copy{room.matrices.view(0, rows, cols), in});
      test_device().run(device::Copy{out, orthogonalise(test_device(), room, room.matrices.view(0, rows, cols))});
      const Matrix found = out.read();
      for (int64_t k = 0; k < 6; ++k) {
        for (int64_t l = 0; l < 6; ++l) {
          double part = 0;
          for (int64_t i = 0; i < rows * cols; ++i)
            part += found.values[i] * sine_basis(rows, k, i / cols) * sine_basis(cols, l, i % cols);
          const bool kept = k == l && k < 5;
          CHECK(std::abs(part - (kept ? 1 : 0)) < (kept ? 0.11 : 1e-3) + 30 * rounding_of(type));
        }
      }
    }
  }
}

TEST_CASE("op: Momentum and Descend make a Nesterov step with decay, and a skipped update changes nothing") {
  for_each_type([](DType type) {
    for (const int64_t length : {1, 77, 17001}) {
      Random random(length);
      const Guarded master(DType::f32, random_matrix(random, 1, length)),
          m(DType::f32, random_matrix(random, 1, length));
      const Guarded gradient(DType::f32, random_matrix(random, 1, length)), direction(type, 1, length),
          weights(type, 1, length);
      const Matrix g = gradient.read();
      Matrix w = master.read(), speed = m.read(), ahead(1, length);
      for (int64_t i = 0; i < length; ++i) {
        speed(0, i) = 0.9 * speed(0, i) + 0.5 * g(0, i);
        ahead(0, i) = 0.5 * g(0, i) + 0.9 * speed(0, i);
        w(0, i) = 0.98 * w(0, i) - 0.1 * ahead(0, i);
      }
      for (const int32_t skip : {0, 1}) {
        const device::DeviceBuffer state = put_state({.skip = skip, .gradient_factor = 0.5F});
        test_device().run(device::Momentum{direction, m, gradient, state, 0.9F});
        test_device().run(device::Descend{weights, master, direction, state, 0.1F, 0.98F});
        check_close(m.read(), speed, 1e-6, 1e-6);
        check_close(direction.read(), skip == 0 ? ahead : Matrix(1, length), rounding_of(type), 1e-6);
        check_close(master.read(), w, 0, rounding_of(type) + 1e-6);
        check_close(weights.read(), master.read(), rounding_of(type), 1e-6);
      }
    }
  });
}
