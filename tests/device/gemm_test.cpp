#include <array>
#include <cmath>

#include "support/devices.h"

using namespace nmt;
using namespace nmt::device;
using namespace nmt::test;

namespace {

struct GemmCase {
  bool transpose_a, transpose_b, accumulate, bias, relu, wide_out;
};

void check_gemm(DType type, const GemmCase& form, int64_t m, int64_t n, int64_t k, int64_t gap) {
  Random random(m * n + k);
  const Guarded a(type, form.transpose_a ? random_matrix(random, k, m) : random_matrix(random, m, k), gap);
  const Guarded b(type, form.transpose_b ? random_matrix(random, n, k) : random_matrix(random, k, n), gap);
  const Guarded bias(form.wide_out ? DType::f32 : type, random_matrix(random, 1, n));
  const Guarded out(form.wide_out ? DType::f32 : type,
                    form.accumulate ? random_matrix(random, m, n) : Matrix(m, n, NAN), gap);
  const Matrix left = a.read(), right = b.read(), offsets = bias.read();
  Matrix expected = form.accumulate ? out.read() : Matrix(m, n);
  for (int64_t i = 0; i < m; ++i) {
    for (int64_t j = 0; j < n; ++j) {
      double& sum = expected(i, j);
      for (int64_t p = 0; p < k; ++p) {
        sum += (form.transpose_a ? left(p, i) : left(i, p)) * (form.transpose_b ? right(j, p) : right(p, j));
      }
      if (form.bias) sum += offsets(0, j);
      if (form.relu) sum = std::max(sum, 0.0);
    }
  }
  test_device().run(Gemm{out, a, b, form.transpose_a, form.transpose_b, form.accumulate,
                         form.bias ? Tensor(bias) : Tensor{}, form.relu});
  check_close(out.read(), expected, rounding_of(out.type), 1e-4);
}

}  // namespace

TEST_CASE("op: Gemm matches a double-precision product in each form that the layers use") {
  const std::array<GemmCase, 8> forms{{{.transpose_b = true},
                                       {.transpose_b = true, .bias = true},
                                       {.transpose_b = true, .bias = true, .relu = true},
                                       {.transpose_b = true, .wide_out = true},
                                       {.transpose_b = true, .bias = true, .wide_out = true},
                                       {},
                                       {.accumulate = true},
                                       {.transpose_a = true, .accumulate = true, .wide_out = true}}};
  const std::array<std::array<int64_t, 4>, 7> sizes{
      {{1, 1, 1, 0}, {1, 9, 6, 0}, {17, 5, 33, 3}, {32, 64, 16, 0}, {3, 601, 7, 0}, {531, 3, 5, 1}, {5, 6, 1061, 0}}};
  for_each_type([&](DType type) {
    for (const GemmCase& form : forms) {
      for (const auto& [m, n, k, gap] : sizes) check_gemm(type, form, m, n, k, gap);
    }
  });
}

TEST_CASE("op: ProjectionBackward undoes ReLU, and adds to the gradients of bias and weights") {
  enum Form { plain, gated, masked };
  for_each_type([](DType type) {
    for (const auto& [form, biased] :
         {std::pair(plain, true), {gated, true}, {masked, true}, {gated, false}, {masked, false}}) {
      for (const auto& [rows, cols, depth] : std::vector<std::array<int64_t, 3>>{{5, 7, 3}, {19, 136, 16}}) {
        // Small whole numbers keep every product exact, in whatever order a device rounds.
        Random random(rows);
        const auto whole = [&](int64_t height, int64_t width) {
          Matrix values = random_matrix(random, height, width, 2);
          for (double& value : values.values) value = std::round(value);
          return values;
        };
        const Matrix x = whole(rows, depth), w = whole(cols, depth), b = whole(1, cols);
        const Matrix d_next = whole(rows, depth), w_next = whole(depth, cols), d_given = whole(rows, cols);
        const float scale = form == gated ? 2 : 1;
        Matrix d = d_given, bias_sums(1, cols, 1), weight_sums(cols, depth, 2);
        for (int64_t i = 0; i < rows * cols; ++i) {
          const int64_t r = i / cols, c = i % cols;
          double before_relu = biased ? b(0, c) : 0, arriving = 0;
          for (int64_t p = 0; p < depth; ++p) before_relu += x(r, p) * w(c, p), arriving += d_next(r, p) * w_next(p, c);
          if (form != plain) d(r, c) = before_relu > 0 ? scale * arriving : 0;
          if (biased) bias_sums(0, c) += d(r, c);
          for (int64_t p = 0; p < depth; ++p) weight_sums(c, p) += d(r, c) * x(r, p);
        }

        const Guarded input(type, x), weights(type, w), bias(type, b), above(type, d_next), weights_above(type, w_next);
        const Guarded hidden(type, rows, cols), d_hidden(type, d_given), room(DType::i32, rows, relu_mask_words(cols));
        const Guarded d_bias(DType::f32, Matrix(1, cols, 1)), d_weights(DType::f32, Matrix(cols, depth, 2));
        const Tensor mask = form == masked ? Tensor(room) : Tensor{};
        test_device().run(
            Gemm{hidden, input, weights, false, true, false, biased ? Tensor(bias) : Tensor{}, true, mask});
        test_device().run(ProjectionBackward{
            form == plain ? Gemm{} : Gemm{d_hidden, above, weights_above},
            {biased ? Tensor(d_bias) : Tensor{}, d_hidden, form == plain ? Tensor{} : Tensor(hidden), scale},
            {d_weights, d_hidden, input, true, false, true},
            mask});
        check_close(d_hidden.read(), d, 0, 0);
        check_close(d_bias.read(), bias_sums, 0, 0);
        check_close(d_weights.read(), weight_sums, 0, 0);
        room.read();  // for its guards
      }
    }
  });
}

TEST_CASE("op: Gemm is right when it is large enough to be shared among threads") {
  for_each_type([&](DType type) {
    check_gemm(type, {.transpose_b = true, .bias = true}, 163, 101, 99, 0);
    check_gemm(type, {.transpose_a = true, .accumulate = true, .wide_out = true}, 37, 215, 201, 0);
  });
}
