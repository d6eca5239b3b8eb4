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
      // The matrices of a batch differ in size by far, and in which vectors are strong.
      constexpr int32_t count = 3;
      const int64_t size = rows * cols, side = std::min(rows, cols);
      Matrix x(count * rows, cols);
      for (int64_t i = 0; i < count * size; ++i) {
        for (int k = 0; k < 5; ++k) {
          x.values[i] += std::pow(100.0, i / size - 2) * values[(k + i / size) % 5] *
                         sine_basis(rows, k, i % size / cols) * sine_basis(cols, k, i % cols);
        }
      }
      const MuonRoom room(test_device(), type, count * size, count * side * side, count);
      const Guarded in(type, x), out(type, count * rows, cols);
      const Tensor stack = room.matrices.view(0, count * rows, cols);
      test_device().run(device::Copy{stack, in});
      test_device().run(device::Copy{out, orthogonalise(test_device(), room, stack, count)});
      const Matrix found = out.read();
      for (int64_t first = 0; first < count * size; first += size) {
        for (int64_t pair = 0; pair < 36; ++pair) {
          const int64_t k = pair / 6, l = pair % 6;
          double part = 0;
          for (int64_t i = 0; i < size; ++i)
            part += found.values[first + i] * sine_basis(rows, k, i / cols) * sine_basis(cols, l, i % cols);
          const bool kept = k == l && k < 5;
          CHECK(std::abs(part - (kept ? 1 : 0)) < (kept ? 0.11 : 1e-3) + 30 * rounding_of(type));
        }
      }
    }
  }
}

TEST_CASE("op: AdamW, Momentum and Descend do to their runs what they do to each alone, and leave the rest") {
  constexpr int64_t length = 200, longest = 37;
  const std::vector<int32_t> listed{3, 37, 64, 1, 130, 16};
  const Guarded list = guarded_list(listed, 2);
  const device::DeviceBuffer state = put_state({.adam_steps = 2, .gradient_factor = 0.5F});
  const auto step = [&](bool together) {
    Random random(1);
    const Guarded rows(DType::f32, random_matrix(random, 3, length)), v(DType::f32, Matrix(1, length, 0.3));
    const Guarded weights(DType::bf16, Matrix(1, length)), directions(DType::bf16, 3, longest);
    for (int64_t run = 0; run < (together ? 1 : 3); ++run) {
      const device::Runs runs = together ? device::Runs{list, longest} : device::Runs{};
      const auto cut = [&](const Tensor& row) {
        return together ? row : row.col_range(listed[2 * run], listed[2 * run + 1]);
      };
      const Tensor master = cut(rows.row_range(0, 1)), m = cut(rows.row_range(1, 1)), g = cut(rows.row_range(2, 1));
      const Tensor direction = together ? Tensor(directions) : directions.view(0, 1, master.cols);
      test_device().run(device::AdamW{cut(weights), master, m, cut(v), g, state, 0.1F, 0.9F, 0.98F, 1e-3F, 0.2F, runs});
      test_device().run(device::Momentum{direction, m, g, state, 0.9F, runs});
      test_device().run(device::Descend{cut(weights), master, direction, state, 0.1F, 0.98F, runs});
    }
    return std::array{rows.read(), v.read(), weights.read()};
  };
  const auto together = step(true), alone = step(false);
  for (size_t i = 0; i < alone.size(); ++i) check_close(together[i], alone[i], 0, 0);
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
