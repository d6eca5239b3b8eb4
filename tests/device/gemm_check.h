// One Gemm on the test device, against a double-precision reference.
#pragma once

#include <cmath>

#include "support/devices.h"

namespace nmt::test {

struct GemmCase {
  bool transpose_a, transpose_b, accumulate, bias, relu, wide_out;
};

// How often cuBLASLt has declined something.
inline int64_t fallbacks() {
  auto counts = test_device().counts();
  return counts["declined_epilogues"] + counts["declined_gemms"];
}

// A negative `gap` pads each row to a multiple of 64 elements. Of a large result, a spread of entries is checked.
inline void check_gemm(DType type, const GemmCase& form, int64_t m, int64_t n, int64_t k, int64_t gap) {
  Random random(m * n + k);
  const auto padded = [gap](DType of, const Matrix& values) {
    return Guarded(of, values, gap < 0 ? round_up(values.cols, 64) - values.cols : gap);
  };
  const Guarded a = padded(type, form.transpose_a ? random_matrix(random, k, m) : random_matrix(random, m, k));
  const Guarded b = padded(type, form.transpose_b ? random_matrix(random, n, k) : random_matrix(random, k, n));
  const Guarded out =
      padded(form.wide_out ? DType::f32 : type, form.accumulate ? random_matrix(random, m, n) : Matrix(m, n, NAN));
  const Guarded bias(out.type, random_matrix(random, 1, n));
  const Matrix left = a.read(), right = b.read(), offsets = bias.read(), before = out.read();
  test_device().run(device::Gemm{out, a, b, form.transpose_a, form.transpose_b, form.accumulate,
                                 form.bias ? Tensor(bias) : Tensor{}, form.relu});
  const Matrix found = out.read();
  for (int64_t at = 0; at<m * n; at += m * n * k> 1 << 24 ? 1009 : 1) {
    const int64_t i = at / n, j = at % n;
    double sum = 0;
    for (int64_t p = 0; p < k; ++p)
      sum += (form.transpose_a ? left(p, i) : left(i, p)) * (form.transpose_b ? right(j, p) : right(p, j));
    double wanted = sum + (form.bias ? offsets(0, j) : 0) + (form.accumulate ? before(i, j) : 0);
    if (form.relu) wanted = std::max(wanted, 0.0);
    // A library may round the sum before it adds to it, and the last few terms of a long one apart. Tensor cores
    // truncate as they add, so their error grows with the depth.
    const double first_rounding = (form.bias || form.accumulate ? std::abs(sum) : 0) + (gap < 0 ? 4 : 0);
    const double allowed =
        rounding_of(out.type) * (std::abs(wanted) + first_rounding) + 1e-4 + 1e-6 * static_cast<double>(k);
    if (std::abs(found(i, j) - wanted) <= allowed) continue;
    FAIL_CHECK("row " << i << ", column " << j << " of " << m << " x " << n << " x " << k << " is " << found(i, j)
                      << ", not " << wanted);
    return;
  }
}

}  // namespace nmt::test
