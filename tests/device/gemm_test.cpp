#include <array>
#include <cmath>

#include "device/gemm_check.h"

using namespace nmt;
using namespace nmt::device;
using namespace nmt::test;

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
      for (const auto& [rows, cols, depth] :
           std::vector<std::array<int64_t, 3>>{{5, 7, 3}, {19, 136, 16}, {1, 8, 8}, {8, 8, 1}}) {
        // Small whole numbers keep every product exact, in whatever order a device rounds.
        Random random(rows);
        const auto whole = [&](int64_t height, int64_t width) {
          Matrix values = random_matrix(random, height, width, 2);
          for (double& value : values.values) value = std::round(value);
          return values;
        };
        // A mask may take a sum of 0 either way, so each sum has one odd term, and the others are even.
        Matrix x = whole(rows, depth), w = whole(cols, depth), b = whole(1, cols);
        for (Matrix* even : {&w, &b}) {
          for (double& value : even->values) value *= 2;
        }
        for (int64_t r = 0; r < rows; ++r) x(r, 0) = x(r, 0) > 0 ? 1 : -1;
        for (int64_t c = 0; c < cols; ++c) w(c, 0) += 1;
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

TEST_CASE("op: Gemm is right for a vocabulary that is no multiple of 8, in each of its three places") {
  for_each_type([&](DType type) {
    check_gemm(type, {.transpose_b = true}, 10, 301, 16, -1);
    check_gemm(type, {.transpose_b = true, .bias = true, .wide_out = true}, 10, 301, 16, -1);
    check_gemm(type, {}, 10, 16, 301, -1);
    check_gemm(type, {.transpose_a = true, .accumulate = true, .wide_out = true}, 301, 16, 10, -1);
  });
}

TEST_CASE("op: aligned shapes never fall back from the library, with any number of rows") {
  const DType fast = test_device().traits().precision;
  const int64_t before = fallbacks();
  for (const DType type : {DType::f32, fast}) {
    for (const int64_t rows : {1, 7, 40}) {
      check_gemm(type, {.transpose_b = true, .bias = true}, rows, 128, 16, 0);
      check_gemm(type, {.transpose_b = true, .bias = true, .relu = true}, rows, 128, 16, 0);
      check_gemm(type, {.accumulate = true}, rows, 16, 128, 0);
      check_gemm(type, {.transpose_a = true, .accumulate = true, .wide_out = true}, 128, 16, rows, 0);
    }
  }
  CHECK(fallbacks() == before);

  const Guarded x(fast, Matrix(64, 64, 1)), w(fast, Matrix(128, 64, 1)), w_next(fast, Matrix(64, 128, 1));
  const Guarded bias(fast, Matrix(1, 128)), hidden(fast, 64, 128), d_hidden(fast, 64, 128);
  const Guarded mask(DType::i32, 64, relu_mask_words(128));
  const Guarded d_bias(DType::f32, Matrix(1, 128)), d_w(DType::f32, Matrix(128, 64));
  test_device().run(Gemm{hidden, x, w, false, true, false, bias, true, mask});
  test_device().run(ProjectionBackward{
      {d_hidden, x, w_next}, {d_bias, d_hidden, hidden}, {d_w, d_hidden, x, true, false, true}, mask});
  check_close(d_bias.read(), Matrix(1, 128, 64 * 64), 0, 0);
  INFO("the epilogues for gradients");
  CHECK(fallbacks() == before);
}

TEST_CASE("op: GemmBatch multiplies matrices that lie one below the other, or side by side") {
  for_each_type([](DType type) {
    for (const auto& [m, n, k] : std::vector<std::array<int64_t, 3>>{{3, 5, 7}, {16, 8, 24}}) {
      constexpr int32_t count = 3;
      Random random(m);
      const Guarded a(type, random_matrix(random, count * m, k)), b(type, random_matrix(random, k, count * n));
      const Guarded out(DType::f32, Matrix(count * m, n, 9));
      const Matrix left = a.read(), right = b.read();
      Matrix expected(count * m, n);
      for (int64_t i = 0; i < expected.rows * n; ++i) {
        for (int64_t p = 0; p < k; ++p) expected.values[i] += left(i / n, p) * right(p, i / n / m * n + i % n);
      }
      test_device().run(Zero{out.row_range(0, m)});
      test_device().run(Zero{out.row_range(m, 2 * m)});
      const Gemm first{.out = out.row_range(0, m), .a = a.row_range(0, m), .b = b.col_range(0, n), .accumulate = true};
      test_device().run(GemmBatch{first, count, m * n, m * k, n});
      check_close(out.read(), expected, 0, 1e-5);
    }
  });
}
