#include <array>
#include <cmath>

#include "support/devices.h"

using namespace nmt;
using namespace nmt::test;

namespace {

struct GemmCase {
  bool transpose_a, transpose_b, accumulate, bias, relu, wide_out;
};

void check_gemm(DType type, const GemmCase& form, int64_t m, int64_t n, int64_t k, int64_t gap) {
  Random random(m * n + k);
  const Guarded a(type, form.transpose_a ? random_matrix(random, k, m) : random_matrix(random, m, k), gap);
  const Guarded b(type, form.transpose_b ? random_matrix(random, n, k) : random_matrix(random, k, n), gap);
  const Guarded bias(type, random_matrix(random, 1, n));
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
  device().run(Gemm{out, a, b, form.transpose_a, form.transpose_b, form.accumulate, form.bias ? Tensor(bias) : Tensor{},
                    form.relu});
  check_close(out.read(), expected, rounding_of(out.type), 1e-4);
}

}  // namespace

TEST_CASE("op: Gemm matches a double-precision product in each form that the layers use") {
  const std::array<GemmCase, 7> forms{{{.transpose_b = true},
                                       {.transpose_b = true, .bias = true},
                                       {.transpose_b = true, .bias = true, .relu = true},
                                       {.transpose_b = true, .wide_out = true},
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

TEST_CASE("op: Gemm is right when it is large enough to be shared among threads") {
  for_each_type([&](DType type) {
    check_gemm(type, {.transpose_b = true, .bias = true}, 163, 101, 99, 0);
    check_gemm(type, {.transpose_a = true, .accumulate = true, .wide_out = true}, 37, 215, 201, 0);
  });
}
