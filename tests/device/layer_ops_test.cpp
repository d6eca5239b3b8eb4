#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "device/reference_dropout.h"

using namespace nmt;
using namespace nmt::device;
using namespace nmt::test;

namespace {

struct Size {
  int64_t rows, cols, gap;
  float dropout;
};

void for_sizes(const std::function<void(DType, const Size&, Random&)>& check) {
  const std::array<Size, 6> sizes{
      {{1, 4, 0, 0}, {7, 30, 3, 0.3F}, {9, 128, 0, 0.1F}, {3, 1032, 8, 0}, {261, 67, 0, 0.5F}, {3, 4107, 5, 0.2F}}};
  for_each_type([&](DType type) {
    for (const Size& size : sizes) {
      Random random(size.rows);
      check(type, size, random);
    }
  });
}

std::vector<int32_t> random_ids(Random& random, int64_t count, int64_t bound) {
  std::vector<int32_t> ids(count);
  for (int32_t& id : ids) id = static_cast<int32_t>(random.below(bound));
  return ids;
}

// The mean of each row, or 0 for an RMS norm, and one over its deviation from that.
Matrix row_statistics(const Matrix& x, bool centred, double epsilon = 1e-5) {
  Matrix statistics(x.rows, 2);
  for (int64_t r = 0; r < x.rows; ++r) {
    double mean = 0, variance = 0;
    for (int64_t c = 0; centred && c < x.cols; ++c) mean += x(r, c) / x.cols;
    for (int64_t c = 0; c < x.cols; ++c) variance += (x(r, c) - mean) * (x(r, c) - mean) / x.cols;
    statistics(r, 0) = mean;
    statistics(r, 1) = 1 / std::sqrt(variance + epsilon);
  }
  return statistics;
}

}  // namespace

TEST_CASE("op: Embed scales, adds positions and drops") {
  for_sizes([](DType type, const Size& size, Random& random) {
    const auto ids = random_ids(random, size.rows, 11), places = random_ids(random, size.rows, 5);
    const Guarded table(type, random_matrix(random, 11, size.cols)),
        positions(DType::f32, random_matrix(random, 5, size.cols));
    const Guarded out(type, size.rows, size.cols, size.gap), id_list = guarded_list(ids),
                                                             place_list = guarded_list(places);
    const ReferenceDropout dropout(random, size.rows, size.dropout);
    const Matrix entries = table.read(), offsets = positions.read();
    for (const bool positioned : {true, false}) {
      test_device().run(
          Embed{out, table, id_list, positioned ? Tensor(positions) : Tensor{}, place_list, 3, dropout.operand()});
      Matrix expected(size.rows, size.cols);
      for (int64_t r = 0; r < size.rows; ++r) {
        for (int64_t c = 0; c < size.cols; ++c) {
          expected(r, c) = (3 * entries(ids[r], c) + (positioned ? offsets(places[r], c) : 0)) * dropout.factor(r, c);
        }
      }
      check_close(out.read(), expected, rounding_of(type), 1e-5);
    }
  });
}

TEST_CASE("op: EmbedBackward adds every occurrence of an id") {
  for_sizes([](DType type, const Size& size, Random& random) {
    auto ids = random_ids(random, size.rows, 11);
    if (type == DType::f16 && size.rows > 256) std::fill(ids.begin() + 2, ids.end(), 7);  // one very common id
    std::vector<int32_t> by_id(size.rows);
    std::iota(by_id.begin(), by_id.end(), 0);
    std::stable_sort(by_id.begin(), by_id.end(), [&](int a, int b) { return ids[a] < ids[b]; });
    const Guarded d_table(DType::f32, random_matrix(random, 11, size.cols));
    const Guarded d_out(type, random_matrix(random, size.rows, size.cols), size.gap);
    const Guarded id_list = guarded_list(ids), order = guarded_list(by_id);
    const ReferenceDropout dropout(random, size.rows, size.dropout);
    const Matrix d = d_out.read();
    Matrix expected = d_table.read();
    for (int64_t r = 0; r < size.rows; ++r) {
      for (int64_t c = 0; c < size.cols; ++c) expected(ids[r], c) += 3 * d(r, c) * dropout.factor(r, c);
    }
    test_device().run(EmbedBackward{d_table, d_out, id_list, order, 3, dropout.operand()});
    check_close(d_table.read(), expected, 1e-6, 1e-4);
  });
}

TEST_CASE("op: AddNorm adds bias and residual, drops, and norms the rounded sum, as a layer or RMS norm") {
  for_sizes([](DType type, const Size& size, Random& random) {
    const auto [rows, cols, gap, rate] = size;
    for (const int form : {0, 1, 2}) {
      const bool bare = form == 1, centred = form != 2;
      const float epsilon = centred ? 1e-5F : 0.25F;
      const Guarded branch(type, random_matrix(random, rows, cols), gap),
          residual(type, random_matrix(random, rows, cols, 3));
      const Guarded bias(type, random_matrix(random, 1, cols)), gain(type, random_matrix(random, 1, cols));
      const Guarded shift(type, random_matrix(random, 1, cols)), normed(type, rows, cols, gap),
          statistics(DType::f32, rows, 2);
      const ReferenceDropout dropout(random, rows, rate);
      const Matrix carried = residual.read(), offsets = bias.read(), gains = gain.read(), shifts = shift.read();
      Matrix expected = branch.read();
      for (int64_t r = 0; r < rows; ++r) {
        for (int64_t c = 0; c < cols; ++c) {
          expected(r, c) =
              (expected(r, c) + (bare ? 0 : offsets(0, c))) * dropout.factor(r, c) + (bare ? 0 : carried(r, c));
        }
      }
      test_device().run(AddNorm{branch, normed, statistics, branch, bare ? Tensor{} : Tensor(bias),
                                bare ? Tensor{} : Tensor(residual), gain, centred ? Tensor(shift) : Tensor{},
                                dropout.operand(), centred, epsilon});
      const Matrix sum = branch.read(), moments = row_statistics(sum, centred, epsilon);
      check_close(sum, expected, rounding_of(type), 1e-5);
      check_close(statistics.read(), moments, 1e-5, 1e-6);
      for (int64_t r = 0; r < rows; ++r) {
        for (int64_t c = 0; c < cols; ++c)
          expected(r, c) = (sum(r, c) - moments(r, 0)) * moments(r, 1) * gains(0, c) + (centred ? shifts(0, c) : 0);
      }
      check_close(normed.read(), expected, rounding_of(type), 1e-5);
    }
  });
}

TEST_CASE("op: AddNormBackward follows the Jacobian of the norm, for both placements and kinds") {
  for_sizes([](DType type, const Size& size, Random& random) {
    const auto [rows, cols, gap, rate] = size;
    for (const int form : {0, 1, 2}) {
      const bool post = form == 1, centred = form != 2;
      const Guarded sum(type, random_matrix(random, rows, cols, 2), gap), gain(type, random_matrix(random, 1, cols));
      const Guarded d_normed(type, random_matrix(random, rows, cols), gap),
          d_carried(type, random_matrix(random, rows, cols));
      const Guarded d_gain(DType::f32, Matrix(1, cols, 1)), d_shift(DType::f32, Matrix(1, cols, 2)),
          d_bias(DType::f32, Matrix(1, cols, 3));
      const Matrix x = sum.read(), moments = row_statistics(x, centred), gains = gain.read(), d = d_normed.read(),
                   extra = d_carried.read();
      const Guarded statistics(DType::f32, moments);
      const ReferenceDropout dropout(random, rows, rate);
      Matrix gain_sums(1, cols, 1), shift_sums(1, cols, 2), bias_sums(1, cols, 3), d_sum(rows, cols),
          d_branch(rows, cols);
      for (int64_t r = 0; r < rows; ++r) {
        const auto unit = [&](int64_t c) { return (x(r, c) - moments(r, 0)) * moments(r, 1); };
        const auto arriving = [&](int64_t c) { return d(r, c) + (post ? extra(r, c) : 0); };
        double mean = 0, projection = 0;
        for (int64_t c = 0; c < cols; ++c) {
          if (centred) mean += arriving(c) * gains(0, c) / x.cols;
          projection += arriving(c) * gains(0, c) * unit(c) / x.cols;
        }
        for (int64_t c = 0; c < cols; ++c) {
          d_sum(r, c) =
              (arriving(c) * gains(0, c) - mean - unit(c) * projection) * moments(r, 1) + (post ? 0 : extra(r, c));
          d_branch(r, c) = d_sum(r, c) * dropout.factor(r, c);
          gain_sums(0, c) += arriving(c) * unit(c);
          if (centred) shift_sums(0, c) += arriving(c);
          bias_sums(0, c) += d_branch(r, c);
        }
      }
      test_device().run(AddNormBackward{d_normed, d_carried, post, d_gain, centred ? Tensor(d_shift) : Tensor{},
                                        post ? Tensor(d_bias) : Tensor{}, sum, statistics, gain, dropout.operand(),
                                        centred});
      check_close(d_carried.read(), d_sum, rounding_of(type), 1e-5);
      check_close(d_normed.read(), d_branch, rounding_of(type), 1e-5);
      check_close(d_gain.read(), gain_sums, 1e-5, 1e-4);
      check_close(d_shift.read(), shift_sums, 1e-5, 1e-4);
      check_close(d_bias.read(), post ? bias_sums : Matrix(1, cols, 3), 1e-5, 1e-4);
    }
  });
}

TEST_CASE("op: ApplyDropout uses the mask of the scalar rules") {
  for_sizes([](DType type, const Size& size, Random& random) {
    const Guarded values(type, random_matrix(random, size.rows, size.cols), size.gap);
    const ReferenceDropout dropout(random, size.rows, size.dropout);
    Matrix expected = values.read();
    for (int64_t i = 0; i < values.size(); ++i)
      expected.values[i] *= 0.75 * dropout.factor(i / size.cols, i % size.cols);
    test_device().run(ApplyDropout{values, dropout.operand(), 0.75F});
    check_close(values.read(), expected, rounding_of(type), 3e-7);
  });
}

TEST_CASE("op: BiasBackward sums columns, after undoing ReLU if asked") {
  for_sizes([](DType type, const Size& size, Random& random) {
    for (const bool relu : {false, true}) {
      const Guarded d_out(type, random_matrix(random, size.rows, size.cols), size.gap);
      const Guarded activated(type, random_matrix(random, size.rows, size.cols)),
          d_bias(DType::f32, Matrix(1, size.cols, 1));
      const Matrix active = activated.read();
      Matrix expected = d_out.read(), sums(1, size.cols, 1);
      for (int64_t i = 0; i < d_out.size(); ++i) {
        if (relu) expected.values[i] *= active.values[i] > 0 ? 1.25 : 0;
        sums(0, i % size.cols) += expected.values[i];
      }
      test_device().run(BiasBackward{d_bias, d_out, relu ? Tensor(activated) : Tensor{}, 1.25F});
      check_close(d_out.read(), expected, rounding_of(type), 1e-7);
      check_close(d_bias.read(), sums, 1e-5, 1e-4);
    }
  });
}
