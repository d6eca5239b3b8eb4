#include "device/byte_matrix.h"

#include <algorithm>

#include "device/cpu/cpu_device.h"
#include "device/host_floats.h"
#include "device/processor.h"
#include "support/devices.h"

using namespace nmt;
using namespace nmt::device;
using namespace nmt::test;

namespace {

const auto needs_avx2 = doctest::skip(!this_processor().avx2);

struct Stored {
  Stored(int64_t rows, int64_t cols, const std::function<int(int64_t, int64_t)>& byte) {
    const int64_t pitch = round_up(cols, ByteRows::unit);
    bytes.resize(rows * pitch);
    matrix.cols = cols;
    for (int64_t r = 0; r < rows; ++r) {
      for (int64_t c = 0; c < cols; ++c) bytes[r * pitch + c] = static_cast<int8_t>(byte(r, c));
      matrix.rows.push_back(&bytes[r * pitch]);
      matrix.scales.push_back(0.01F + 0.001F * static_cast<float>(r % 3));
    }
    packed.bytes = make_byte_matrix(matrix);
  }

  Floats times(const Tensor& a, Gemm op = {.a_holds = Operand::activations}, int threads = 1) {
    Floats out(a.rows, matrix.size(), [](int64_t, int64_t) { return NAN; });
    op.out = out, op.a = a, op.transpose_b = true, op.packed_b = &packed;
    make_cpu_device(threads, Precision::int8)->run(op);
    return out;
  }

  // The sum, and the product of the lengths.
  std::pair<double, double> exact(const Floats& a, int64_t r, int64_t c) const {
    double sum = 0, a_squares = 0, b_squares = 0;
    const int8_t* const row = matrix.rows[c];
    const float *const in = a.row<float>(r), scale = matrix.scales[c];
    for (int64_t p = 0; p < a.cols; ++p) {
      const double x = in[p], y = static_cast<double>(scale) * row[p];
      sum += x * y, a_squares += x * x, b_squares += y * y;
    }
    return {sum, std::sqrt(a_squares * b_squares)};
  }

  std::vector<int8_t> bytes;
  ByteRows matrix;
  PackedMatrix packed;
};

int any_byte(Random& random) { return static_cast<int>(random.below(255)) - 127; }

// Every third row is mostly zeros.
Floats mixed_rows(Random& random, int64_t rows, int64_t cols) {
  return {rows, cols, [&](int64_t r, int64_t) {
            return r % 3 == 2 && random.below(10) > 0 ? 0 : std::pow(1e-3, r % 5) * random.uniform(-1, 1);
          }};
}

}  // namespace

TEST_CASE("bytes: a product is within 1e-2 of the product of the lengths, at any shape, scale and density" *
          needs_avx2) {
  Random random(1);
  for (int trial = 0; trial < 60; ++trial) {
    const auto side = [&](int which) { return 1 + static_cast<int64_t>(random.below(trial % 3 == which ? 900 : 37)); };
    const int64_t m = side(0), n = side(1), k = trial % 4 == 2 ? round_up(side(2), 256) : side(2);
    Stored b(n, k, [&](int64_t, int64_t) { return any_byte(random); });
    const Floats a = mixed_rows(random, m, k),
                 bias(1, n, [&](int64_t, int64_t) { return random.uniform(-1e-6, 1e-6); });
    const bool finishes = trial % 2 == 0;
    const Floats out =
        b.times(a, {.bias = finishes ? Tensor(bias) : Tensor{}, .relu = finishes, .a_holds = Operand::activations}, 3);
    int64_t wrong = 0;
    for (int64_t i = 0; i < m * n; ++i) {
      const auto [sum, lengths] = b.exact(a, i / n, i % n);
      const double expected = finishes ? std::max(sum + bias(0, i % n), 0.0) : sum;
      wrong += std::abs(out(i / n, i % n) - expected) <= 1e-2 * lengths + 1e-12 && std::isnan(out(i / n, n)) ? 0 : 1;
    }
    INFO("trial ", trial, ": ", m, " x ", n, " x ", k);
    CHECK(wrong == 0);
  }
}

// With all signs alike, every partial sum is as large as it can be. The sizes put the rounding to the test.
TEST_CASE("bytes: no sum overflows at the ends of the range" * needs_avx2) {
  Random random(2);
  for (const int64_t depth : {16, 256, 8192}) {
    Stored b(2, depth, [](int64_t r, int64_t) { return r == 0 ? 127 : -128; });
    const Floats a(40, depth, [&](int64_t r, int64_t c) {
      return (r % 2 == 0 ? 1 : -1) * (c % (2 + r) == 0 ? random.uniform(1, 9) : 1);
    });
    const Floats out = b.times(a);
    for (int64_t i = 0; i < out.size(); ++i)
      CHECK(out(i / 2, i % 2) == doctest::Approx(b.exact(a, i / 2, i % 2).first).epsilon(0.04));
  }
}

TEST_CASE("bytes: zeros stay, and NaN and infinity are passed on" * needs_avx2) {
  Stored b(2100, 40, [](int64_t r, int64_t c) { return 1 + (r + c) % 5; });
  const Floats a(5, 40, [](int64_t r, int64_t c) { return r == 0 ? 0 : c != 7 ? r % 2 : r <= 2 ? NAN : INFINITY; });
  for (const bool only_largest : {false, true}) {
    const Floats out = b.times(
        a, {.a_holds = only_largest ? Operand::output_states : Operand::activations, .only_largest = only_largest});
    CHECK(out(0, 2) == 0);
    for (int64_t r = 1; r < 5; ++r) CHECK(!std::isfinite(out(r, 2)));
  }
}

TEST_CASE("bytes: a row has the same result in any batch and on any threads" * needs_avx2) {
  Random random(3);
  Stored b(2100, 300, [&](int64_t, int64_t) { return any_byte(random); });
  const Floats a = mixed_rows(random, 70, 300);
  for (const Gemm& op :
       {Gemm{.a_holds = Operand::activations}, Gemm{.a_holds = Operand::output_states, .only_largest = true}}) {
    const Floats whole = b.times(a, op, 5);
    for (const int64_t count : {1, 7}) {
      const Floats part = b.times(a.row_range(35, count), op, count == 1 ? 3 : 1);
      for (int64_t r = 0; r < count; ++r) CHECK(std::equal(&part(r, 0), &part(r, part.cols), &whole(35 + r, 0)));
    }
  }
}

// As in T5, a few inputs are huge where the weights are small. Each input points towards three tokens.
TEST_CASE("bytes: the likely tokens get their true logits, and with only_largest most others get none" * needs_avx2) {
  constexpr int64_t tokens = 4003, width = 200;
  Random random(4);
  const auto is_outlier = [](int64_t term) { return term % 64 == 5; };
  Stored b(tokens, width,
           [&](int64_t, int64_t c) { return is_outlier(c) ? any_byte(random) / 50 + 9 : any_byte(random); });
  const Floats a(7, width, [&](int64_t r, int64_t c) {
    const auto weight = [&](int64_t token) { return b.matrix.rows[(r + 1) * token][c]; };
    return is_outlier(c) ? 10 : 1.5e-3 * (weight(100) + weight(333) + weight(571));
  });
  const Floats bias(1, tokens, [](int64_t, int64_t c) { return c == 2000 ? 18 : c == 100 ? -1e9 : 0; });
  for (const bool only_largest : {false, true}) {
    const std::vector<std::array<int32_t, 2>> wanted{{1, 77}, {6, 4002}};
    const Floats out =
        b.times(a, {.bias = bias, .a_holds = Operand::output_states, .only_largest = only_largest, .wanted = wanted});
    for (const auto& [r, c] : wanted) CHECK(std::abs(out(r, c) - b.exact(a, r, c).first) < (only_largest ? 1e-3 : 1));
    for (int64_t r = 0; r < a.rows; ++r) {
      std::vector<double> logits;
      for (int64_t c = 0; c < tokens; ++c) logits.push_back(b.exact(a, r, c).first + bias(0, c));
      const double best = std::ranges::max(logits);
      int64_t wrong = 0, left_out = 0;
      for (int64_t c = 0; c < tokens; ++c) {
        const double error = out(r, c) - logits[c];
        const bool must_be_true = logits[c] > best - 2 || (c > 0 && c < Gemm::pinned_columns);
        wrong += (must_be_true ? std::abs(error) > 1e-3 : c != 0 && c != 100 && error > 1) ? 1 : 0;
        left_out += c != 100 && error < -10 ? 1 : 0;
      }
      INFO("row ", r);
      CHECK(wrong == 0);
      CHECK((only_largest ? left_out > tokens * 7 / 8 : left_out == 0));
    }
  }
}

// As with label smoothing, the unlikely tokens together have about a third of the probability.
TEST_CASE("bytes: with only_largest, the softmax still has the sum of all tokens" * needs_avx2) {
  constexpr int64_t tokens = 8000, width = 128;
  Random random(6);
  Stored b(tokens, width, [&](int64_t, int64_t) { return any_byte(random); });
  const Floats a(20, width, [&](int64_t r, int64_t c) { return 1.33e-3 * b.matrix.rows[100 + 3 * r][c]; });
  const Floats out = b.times(a, {.a_holds = Operand::output_states, .only_largest = true});
  double of_best = 0, error = 0;
  for (int64_t r = 0; r < a.rows; ++r) {
    double sum = 0, found = 0;
    for (int64_t c = 0; c < tokens; ++c) sum += std::exp(b.exact(a, r, c).first), found += std::exp(out(r, c));
    CHECK(std::count_if(&out(r, 0), &out(r, tokens), [](float logit) { return logit < -20; }) > tokens * 7 / 8);
    of_best += std::exp(out(r, 100 + 3 * r)) / sum / 20;
    error += std::abs(std::log(found / sum)) / 20;
  }
  CHECK(of_best < 0.8);
  CHECK(error < 0.04);
}

TEST_CASE("bytes: where all tokens are about as likely, only_largest leaves none out" * needs_avx2) {
  Random random(5);
  Stored b(2100, 64, [&](int64_t, int64_t) { return any_byte(random); });
  const Floats a(1, 64, [&](int64_t, int64_t) { return random.uniform(-0.1, 0.1); });
  const Floats out = b.times(a, {.a_holds = Operand::output_states, .only_largest = true});
  int64_t wrong = 0;
  for (int64_t c = 0; c < out.cols; ++c) wrong += std::abs(out(0, c) - b.exact(a, 0, c).first) < 0.05 ? 0 : 1;
  CHECK(wrong == 0);
}
