#include <array>
#include <cmath>

#include "support/devices.h"

using namespace nmt;
using namespace nmt::device;
using namespace nmt::test;

namespace {

constexpr std::array<int64_t, 4> lengths{1, 77, 1024, 17001};

StepState judged(const StepState& before, StepRules rules, const std::vector<double>& squares_and_losses) {
  Matrix values(std::ssize(squares_and_losses) / 2, 2);
  values.values = squares_and_losses;
  const Guarded totals(DType::f32, values, 3);
  const DeviceBuffer state = put_state(before);
  test_device().run(JudgeUpdate{state, totals, rules});
  StepState after;
  test_device().download_now(&after, state);
  return after;
}

}  // namespace

TEST_CASE("op: Zero clears exactly its tensor") {
  for_each_type([](DType type) {
    for (const int64_t length : lengths) {
      const Guarded out(type, 2, length);
      test_device().run(Zero{out});
      check_close(out.read(), Matrix(2, length), 0, 0);
    }
  });
}

TEST_CASE("op: Copy rounds as the scalar conversions do, between all types, and keeps overflow visible") {
  for_each_type([](DType from) {
    for_each_type([from](DType to) {
      for (const int64_t length : lengths) {
        Random random(length);
        Matrix values = random_matrix(random, 1, length, 100);
        const std::array<double, 5> special{1e6, -INFINITY, 2049, 257, 3e-7};
        for (size_t i = 0; i < special.size(); ++i) values.values[i * 15 % length] = special[i];
        const Guarded in(from, values), out(to, 1, length);
        test_device().run(Copy{out, in});
        check_close(out.read(), Guarded(to, in.read()).read(), 0, 0);
      }
    });
  });
}

TEST_CASE("op: Copy gathers and scatters rows") {
  for_each_type([](DType type) {
    Random random(1);
    const std::vector<int32_t> rows{4, 0, 2};
    const Guarded table(type, random_matrix(random, 5, 21), 2), list = guarded_list(rows);
    const Guarded gathered(DType::f32, 3, 21), scattered(type, Matrix(5, 21));
    test_device().run(Copy{.out = gathered, .in = table, .in_rows = list});
    test_device().run(Copy{.out = scattered, .in = gathered, .out_rows = list});
    Matrix expected = table.read(), picked(3, 21);
    for (int64_t c = 0; c < 21; ++c) {
      for (int64_t r = 0; r < 3; ++r) picked(r, c) = expected(rows[r], c);
      expected(1, c) = expected(3, c) = 0;
    }
    check_close(gathered.read(), picked, 0, 0);
    check_close(scattered.read(), expected, 0, 0);
  });
}

TEST_CASE("op: SumRows adds in fp32, and rounds once") {
  for_each_type([](DType type) {
    for (const int64_t length : lengths) {
      Random random(length);
      const Guarded parts(type, random_matrix(random, 5, length), 1), wide(DType::f32, 1, length),
          narrow(type, 1, length);
      const Matrix values = parts.read();
      Matrix expected(1, length);
      for (int64_t i = 0; i < parts.size(); ++i) expected(0, i % length) += values.values[i];
      test_device().run(SumRows{wide, parts});
      test_device().run(SumRows{narrow, parts});
      check_close(wide.read(), expected, 0, 1e-6);
      check_close(narrow.read(), expected, rounding_of(type), 1e-6);
    }
  });
}

TEST_CASE("op: SumSquares matches a double-precision sum, and shows an infinity") {
  for (const int64_t length : lengths) {
    Random random(length);
    const Guarded values(DType::f32, random_matrix(random, 1, length)), total(DType::f32, 1, 1);
    Matrix expected(1, 1), spoilt = values.read();
    for (const double value : spoilt.values) expected(0, 0) += value * value;
    test_device().run(SumSquares{total, values});
    check_close(total.read(), expected, 1e-6, 0);
    spoilt.values.back() = -INFINITY;
    const Guarded infinite(DType::f32, spoilt);
    test_device().run(SumSquares{total, infinite});
    CHECK(!std::isfinite(total.read()(0, 0)));
  }
}

TEST_CASE("op: JudgeUpdate clips by the norm over all ranks, and moves the loss scale") {
  const StepState clipped = judged({.loss_scale = 4, .adam_steps = 7}, {.clip = 1, .scale_window = 2}, {36, 1, 64, 1});
  CHECK(clipped.gradient_norm == 2.5F);
  CHECK(clipped.gradient_factor == doctest::Approx(0.1));
  CHECK(clipped.adam_steps == 8);
  CHECK(clipped.skip == 0);
  CHECK(clipped.loss_scale == 4);

  const StepState grown = judged(clipped, {.scale_window = 2}, {100, 1});
  CHECK(grown.gradient_factor == 0.25F);
  CHECK(grown.loss_scale == 8);

  const StepState overflowed = judged(grown, {.scale_window = 2}, {1, 1, INFINITY, 1});
  CHECK(overflowed.skip == 1);
  CHECK(overflowed.loss_scale == 4);
  CHECK(overflowed.adam_steps == 9);

  const StepState unscaled = judged({}, {}, {1, NAN});
  CHECK(unscaled.skip == 1);
  CHECK(unscaled.loss_scale == 1);
}

TEST_CASE("op: AdamW follows Loshchilov and Hutter, and a skipped update changes nothing") {
  for_each_type([](DType type) {
    for (const int64_t length : lengths) {
      Random random(length);
      const Guarded master(DType::f32, random_matrix(random, 1, length)),
          m(DType::f32, random_matrix(random, 1, length));
      const Guarded v(DType::f32, Matrix(1, length, 0.3)), gradient(DType::f32, random_matrix(random, 1, length));
      const Guarded weights(type, 1, length);
      Matrix w = master.read(), first = m.read(), second = v.read();
      const Matrix g = gradient.read();
      for (int64_t i = 0; i < length; ++i) {
        first(0, i) = 0.9 * first(0, i) + 0.1 * 0.5 * g(0, i);
        second(0, i) = 0.98 * second(0, i) + 0.02 * 0.25 * g(0, i) * g(0, i);
        const double step =
            first(0, i) / (1 - std::pow(0.9, 3)) / (std::sqrt(second(0, i) / (1 - std::pow(0.98, 3))) + 1e-3);
        w(0, i) -= 0.1 * (step + 0.2 * w(0, i));
      }
      for (const int32_t skip : {0, 1}) {
        const DeviceBuffer state = put_state({.adam_steps = 3, .skip = skip, .gradient_factor = 0.5F});
        test_device().run(AdamW{weights, master, m, v, gradient, state, 0.1F, 0.9F, 0.98F, 1e-3F, 0.2F});
        check_close(master.read(), w, 1e-6, 1e-6);
        check_close(m.read(), first, 1e-6, 1e-6);
        check_close(v.read(), second, 1e-6, 1e-6);
        check_close(weights.read(), w, rounding_of(type), 1e-6);
      }
    }
  });
}

TEST_CASE("op: Difference subtracts, and scales") {
  for_each_type([](DType type) {
    for (const int64_t length : lengths) {
      Random random(length);
      const Guarded start(type, random_matrix(random, 1, length)), end(DType::f32, random_matrix(random, 1, length));
      const Guarded delta(DType::f32, 1, length);
      const Matrix to = end.read();
      Matrix expected = start.read();
      for (int64_t i = 0; i < length; ++i) expected(0, i) = (expected(0, i) - to(0, i)) * 4;
      test_device().run(Difference{delta, start, end, 4});
      check_close(delta.read(), expected, 1e-6, 1e-6);
    }
  });
}
