#include <cmath>
#include <numeric>

#include "device/cpu/cpu_device.h"
#include "device/cpu/gemm/int16_gemm.h"
#include "device/host_floats.h"
#include "device/processor.h"
#include "support/devices.h"

using namespace nmt;
using namespace nmt::device;
using namespace nmt::test;

namespace {

// Errors are measured in the product of the lengths of a row and a column. Equal values all round the same way.
void check_all_forms(Precision precision, int threads, double most_error, double most_error_if_equal) {
  const auto integers = make_cpu_device(threads, precision);
  Random random(1);
  for (int trial = 0; trial < 96; ++trial) {
    // One side is long in turn, so that every kind of block is cut.
    const auto side = [&](int which) { return 1 + static_cast<int64_t>(random.below(trial % 3 == which ? 1300 : 37)); };
    const int64_t m = side(0), n = side(1), k = side(2);
    const bool turn_a = (trial & 1) != 0, turn_b = (trial & 2) != 0, accumulate = (trial & 4) != 0;
    const bool finish = !accumulate && !turn_a && (trial & 8) != 0;
    // Rows differ in size by 10^12. With all values alike, a sum is as large as it can be.
    const auto value = [&](int64_t line) {
      return std::pow(1e-3, line % 5) * (trial % 7 == 0 ? 1 : random.uniform(-1, 1));
    };
    const Floats a(turn_a ? k : m, turn_a ? m : k, [&](int64_t r, int64_t c) { return value(turn_a ? c : r); });
    const Floats b(turn_b ? n : k, turn_b ? k : n, [&](int64_t r, int64_t c) { return 1e4 * value(turn_b ? r : c); });
    const Floats bias(1, n, [&](int64_t, int64_t c) { return value(c); });
    const Floats out(m, n, [&](int64_t r, int64_t) { return accumulate ? static_cast<double>(r % 2) : NAN; });
    PackedMatrix packed;
    integers->run(Gemm{out,
                       a,
                       b,
                       turn_a,
                       turn_b,
                       accumulate,
                       finish ? Tensor(bias) : Tensor{},
                       finish,
                       {},
                       trial % 5 < 2 ? &packed : nullptr,
                       static_cast<Operand>(1 + trial / 16 % 3)});

    int64_t wrong = 0;
    for (int64_t i = 0; i < m * n; ++i) {
      const int64_t r = i / n, c = i % n;
      const double start = accumulate ? static_cast<double>(r % 2) : finish ? bias(0, c) : 0;
      double sum = start, a_squares = 0, b_squares = 0;
      for (int64_t p = 0; p < k; ++p) {
        const double x = turn_a ? a(p, r) : a(r, p), y = turn_b ? b(c, p) : b(p, c);
        sum += x * y, a_squares += x * x, b_squares += y * y;
      }
      const double allowed = (trial % 7 == 0 ? most_error_if_equal : most_error) * std::sqrt(a_squares * b_squares) +
                             1e-6 * std::abs(start);
      wrong += std::abs(out(r, c) - (finish ? std::max(sum, 0.0) : sum)) <= allowed && std::isnan(out(r, n)) ? 0 : 1;
    }
    INFO("trial ", trial, ": ", m, " x ", n, " x ", k);
    CHECK(wrong == 0);
  }
}

void check_special_values(Precision precision, Operand holds) {
  const auto integers = make_cpu_device(1, precision);
  const Floats a(4, 20, [](int64_t r, int64_t c) {
    return r == 0 ? 0 : c != 7 || r == 1 ? 1 : r == 2 ? NAN : INFINITY;
  });
  const Floats b(20, 2, [](int64_t, int64_t) { return 1; }), out(4, 2, [](int64_t, int64_t) { return 9; });
  PackedMatrix packed;
  const Gemm op{.out = out, .a = a, .b = b, .packed_b = &packed, .a_holds = holds};
  for (int round = 0; round < 2; ++round) {
    integers->run(op);
    CHECK(out(0, 0) == 0);
    CHECK(out(1, 0) == doctest::Approx(20).epsilon(precision == Precision::int8 ? 2e-2 : 1e-3));
    CHECK(!std::isfinite(out(2, 0)));
    CHECK(!std::isfinite(out(3, 0)));
  }
  b(0, 0) = 5;
  const void* const memory = packed.plain.memory.get();
  packed.plain.type.reset();
  integers->run(op);
  CHECK(packed.plain.memory.get() == memory);
  CHECK(out(1, 0) == doctest::Approx(24).epsilon(precision == Precision::int8 ? 2e-2 : 1e-3));
}

Floats random_floats(Random& random, int64_t rows, int64_t cols) {
  return {rows, cols, [&](int64_t, int64_t) { return random.uniform(-1, 1); }};
}

}  // namespace

TEST_CASE("int16 is within 2e-4 of the product of the lengths, at any scale, shape and form" *
          doctest::skip(!cpu::has_int16_gemm())) {
  check_all_forms(Precision::int16, 2, 2e-4, 1.4e-3);
}

// Equal values are all at the end of their range, where 16-bit sums of pairs would saturate.
TEST_CASE("int8 is within 1e-2 of the product of the lengths, or 2e-2 with 16-bit sums, at any scale, shape and form") {
  const bool narrow = this_processor().has_only_avx2();
  check_all_forms(Precision::int8, 3, narrow ? 2e-2 : 1e-2, narrow ? 7e-2 : 4e-3);
}

// Parallel lines give the largest sum that their lengths allow. One that overflowed would be wrong by twice itself.
TEST_CASE("no sum of int8 overflows, wherever the weight of two parallel lines lies") {
  const auto integers = make_cpu_device(1, Precision::int8);
  Random random(6);
  for (int trial = 0; trial < 400; ++trial) {
    const int64_t depth = 1 + static_cast<int64_t>(random.below(600)),
                  period = 1 + static_cast<int64_t>(random.below(5));
    const int64_t heavy = 1 + static_cast<int64_t>(random.below(depth));
    const bool turn_a = (trial & 1) != 0, turn_b = (trial & 2) != 0;
    std::vector<double> line(depth);
    for (int64_t k = 0; k < heavy; k += period) line[k] = trial % 3 == 0 ? 1 : random.uniform(0.9, 1);
    const double squares = std::inner_product(line.begin(), line.end(), line.begin(), 0.0),
                 sign = trial % 5 < 2 ? -1 : 1;
    const Floats a(turn_a ? depth : 1, turn_a ? 1 : depth, [&](int64_t r, int64_t c) { return sign * line[r + c]; });
    const Floats b(turn_b ? 1 : depth, turn_b ? depth : 1, [&](int64_t r, int64_t c) { return line[r + c]; });
    const Floats out = random_floats(random, 1, 1);
    const Operand holds = (trial & 4) != 0 ? Operand::gradients : Operand::activations;
    integers->run(Gemm{.out = out, .a = a, .b = b, .transpose_a = turn_a, .transpose_b = turn_b, .a_holds = holds});
    INFO("trial ", trial);
    CHECK(std::abs(out(0, 0) / (sign * squares) - 1) < 0.07);
  }
}

TEST_CASE("a symmetric product of Muon is whole, on any threads") {
  Random random(7);
  for (const int threads : {1, 2, 7}) {
    for (const bool tall : {false, true}) {
      constexpr int64_t side = 150, depth = 900;
      const Floats x = random_floats(random, tall ? depth : side, tall ? side : depth);
      const Floats out(side, side, [](int64_t, int64_t) { return NAN; });
      make_cpu_device(threads, Precision::int8)
          ->run(Gemm{
              .out = out, .a = x, .b = x, .transpose_a = tall, .transpose_b = !tall, .a_holds = Operand::directions});
      int64_t wrong = 0;
      for (int64_t i = 0; i < side * side; ++i) {
        double sum = 0;
        for (int64_t k = 0; k < depth; ++k)
          sum += tall ? x(k, i / side) * x(k, i % side) : x(i / side, k) * x(i % side, k);
        wrong += std::abs(out(i / side, i % side) - sum) < 0.5 ? 0 : 1;  // where a sum is about 10
      }
      CHECK(wrong == 0);
    }
  }
}

// With AVX2 alone, polynomials are multiplied in int16.
TEST_CASE("int8 keeps the small values beside the large diagonal of a polynomial, on either side or both" *
          doctest::skip(this_processor().has_only_avx2())) {
  const auto integers = make_cpu_device(3, Precision::int8);
  constexpr int64_t side = 300;
  Random random(1);
  for (const auto& [m, n] : std::vector<std::array<int64_t, 2>>{{37, side}, {side, 37}, {side, side}}) {
    const auto operand = [&](int64_t rows, int64_t cols) {
      return Floats(rows, cols,
                    [&](int64_t r, int64_t c) { return random.uniform(1, 2) * (rows == cols && r == c ? 1000 : 1); });
    };
    const Floats a = operand(m, side), b = operand(side, n), out(m, n, [](int64_t, int64_t) { return NAN; });
    integers->run(Gemm{.out = out, .a = a, .b = b, .a_holds = Operand::polynomials});
    int64_t wrong = 0;
    for (int64_t i = 0; i < m * n; ++i) {
      double sum = 0;
      for (int64_t p = 0; p < side; ++p) sum += static_cast<double>(a(i / n, p)) * b(p, i % n);
      wrong += std::abs(out(i / n, i % n) - sum) < 3 ? 0 : 1;  // the small values give 675
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("int8 and int16 keep zeros, pass on NaN and infinity, and pack an outdated form again in place") {
  if (cpu::has_int16_gemm()) check_special_values(Precision::int16, Operand::other);
  for (const Operand holds : {Operand::activations, Operand::output_states, Operand::gradients})
    check_special_values(Precision::int8, holds);
}

TEST_CASE("int8 gives a row the same result in any batch, on any threads, and with weights that were packed ahead") {
  Random random(2);
  const Floats a(400, 600, [&](int64_t, int64_t) { return random.uniform(-1, 1) * (random.below(99) == 0 ? 80 : 1); });
  const Floats b = random_floats(random, 130, 600);
  const Floats whole = random_floats(random, 400, 130), part = random_floats(random, 7, 130);
  const auto many = make_cpu_device(5, Precision::int8), lane = many->make_lane();
  PackedMatrix packed;
  many->pack(packed, b, /*transposed=*/true);
  for (const Operand holds : {Operand::activations, Operand::output_states, Operand::gradients}) {
    many->run(Gemm{.out = whole, .a = a, .b = b, .transpose_b = true, .a_holds = holds});
    lane->run(Gemm{.out = part, .a = a.row_range(301, 7), .transpose_b = true, .packed_b = &packed, .a_holds = holds});
    int64_t differing = 0;
    for (int64_t i = 0; i < part.size(); ++i)
      differing += part(i / 130, i % 130) == whole(301 + i / 130, i % 130) ? 0 : 1;
    CHECK(differing == 0);
  }
}

TEST_CASE("int8 and int16 add up a weight gradient that many threads cut along the tokens") {
  Random random(3);
  const Floats a = random_floats(random, 1900, 40), b = random_floats(random, 1900, 130);
  const auto gradient_on = [&](int threads, Precision precision) {
    Floats out(40, 130, [](int64_t, int64_t) { return 1; });
    make_cpu_device(threads, precision)
        ->run(Gemm{.out = out, .a = a, .b = b, .transpose_a = true, .accumulate = true, .a_holds = Operand::gradients});
    return out;
  };
  for (const Precision precision : {Precision::int8, cpu::has_int16_gemm() ? Precision::int16 : Precision::fp32}) {
    const Floats alone = gradient_on(1, precision);
    for (const int threads : {2, 16}) {
      const Floats shared = gradient_on(threads, precision);
      double worst = 0;
      for (int64_t i = 0; i < alone.size(); ++i)
        worst = std::max<double>(worst, std::abs(alone(i / 130, i % 130) - shared(i / 130, i % 130)));
      CHECK(worst < 1e-4);  // where a sum is about 15, and rounding to int8 moves it by 0.1
    }
  }
}

// As in the gradient of a softmax: one large value, and many that together weigh half as much, each a quarter of a
// step.
TEST_CASE("int8 does not lose the small values of a gradient") {
  Random random(4);
  const auto value = [&](int64_t term) { return term == 0 ? -1 : random.uniform(0.5, 1.5) / 1022; };
  const Floats rows(200, 512, [&](int64_t, int64_t c) { return value(c); });
  const Floats columns(512, 200, [&](int64_t r, int64_t) { return value(r); });
  const Floats ones(512, 1, [](int64_t, int64_t) { return 1; }), out = random_floats(random, 200, 1);
  for (const bool turned : {false, true}) {
    make_cpu_device(1, Precision::int8)
        ->run(
            Gemm{out, turned ? columns : rows, ones, turned, false, false, {}, false, {}, nullptr, Operand::gradients});
    double mean = 0;
    for (int64_t r = 0; r < 200; ++r) mean += out(r, 0) / 200;
    CHECK(std::abs(mean + 0.5) < 0.02);
  }
}

TEST_CASE("int8 keeps the small values beside the outliers of the output layer's input" *
          doctest::skip(this_processor().has_only_avx2())) {
  Random random(5);
  const auto is_outlier = [](int64_t term) { return term % 128 == 5; };
  const Floats a(21, 512, [&](int64_t, int64_t c) { return random.uniform(-1, 1) * (is_outlier(c) ? 400 : 1); });
  const Floats b(70, 512, [&](int64_t, int64_t c) { return c == 0 ? 127 : std::round(random.uniform(-99, 99)); });
  const Floats out = random_floats(random, 21, 70);
  const auto error_as = [&](Operand holds) {
    make_cpu_device(1, Precision::int8)->run(Gemm{.out = out, .a = a, .b = b, .transpose_b = true, .a_holds = holds});
    double squares = 0;
    for (int64_t i = 0; i < out.size(); ++i) {
      double error = out(i / 70, i % 70);
      for (int64_t k = 0; k < 512; ++k) error -= double{a(i / 70, k)} * b(i % 70, k);
      squares += error * error;
    }
    return std::sqrt(squares);
  };
  CHECK(error_as(Operand::output_states) < error_as(Operand::activations) / 10);
}
