#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "support/devices.h"

using namespace nmt;
using namespace nmt::device;
using namespace nmt::test;

namespace {

constexpr int32_t end_id = 2, first_id = 4;

Matrix softmax_of(Matrix x) {
  for (int64_t r = 0; r < x.rows; ++r) {
    double total = 0;
    for (int64_t c = 0; c < x.cols; ++c) total += x(r, c) = std::exp(x(r, c));
    for (int64_t c = 0; c < x.cols; ++c) x(r, c) /= total;
  }
  return x;
}

template <class T>
DeviceBuffer put(const std::vector<T>& items) {
  DeviceBuffer buffer = test_device().buffer(DType::i32, std::ssize(items), sizeof(T) / 4);
  test_device().upload(buffer, items.data());
  return buffer;
}

struct TopKCase {
  std::vector<int32_t> starts;  // of the groups
  int64_t cols, k, gap;
  bool grouped, probabilities;
};

// Whole logits make many ties within a row. With `grouped`, the last two rows are alike, and so tie with each other.
void check_top_k(const TopKCase& form) {
  const int64_t rows = form.starts.back(), groups = std::ssize(form.starts) - 1, k = form.k;
  Random random(form.cols + k);
  Matrix logits = random_matrix(random, rows, form.cols, 8);
  for (double& value : logits.values) value = std::round(value);
  std::vector<double> scores(rows);
  if (form.grouped) {
    for (double& score : scores) score = random.uniform(-3, 0);
    scores[rows - 1] = scores[rows - 2] = 0;
    std::copy_n(&logits(rows - 2, 0), form.cols, &logits(rows - 1, 0));
  }
  const Matrix p = softmax_of(logits);
  Matrix want_log_probs(groups, k), want_ids(groups, k, -1), want_parents(groups, k), want_pinned(rows, 1);
  for (int64_t r = 0; r < rows; ++r) want_pinned(r, 0) = std::log(p(r, end_id));
  for (int64_t group = 0; group < groups; ++group) {
    std::vector<std::tuple<double, int32_t, int32_t>> ways;
    for (int32_t r = form.starts[group]; r < form.starts[group + 1]; ++r) {
      for (int32_t id = first_id; id < form.cols; ++id) ways.emplace_back(-scores[r] - std::log(p(r, id)), r, id);
    }
    std::sort(ways.begin(), ways.end());
    for (int64_t place = 0; place < std::min(k, std::ssize(ways)); ++place) {
      const auto [cost, r, id] = ways[place];
      want_log_probs(group, place) = std::log(p(r, id)), want_ids(group, place) = id, want_parents(group, place) = r;
    }
  }

  const Guarded values(DType::f32, form.probabilities ? p : logits, form.gap), log_probs(DType::f32, groups, k, 1);
  const Guarded ids(DType::i32, groups, k), parents(DType::i32, groups, k), pinned(DType::f32, rows, 1, 2);
  const Guarded room(DType::i32, rows, top_k_room_words(form.cols)), starts = guarded_list(form.starts);
  const DeviceBuffer sent_scores = put(scores);
  TopK op{log_probs, ids, parents, pinned, values, form.probabilities, end_id, first_id, room};
  if (form.grouped) op.groups = starts, op.scores = sent_scores;
  test_device().run(op);
  Matrix found_log_probs = log_probs.read(), found_parents = parents.read();
  for (size_t i = 0; i < want_ids.values.size(); ++i) {
    if (want_ids.values[i] < 0) found_log_probs.values[i] = found_parents.values[i] = 0;
  }
  check_close(ids.read(), want_ids, 0, 0);
  check_close(found_parents, want_parents, 0, 0);
  check_close(found_log_probs, want_log_probs, 1e-6, 1e-5);
  check_close(pinned.read(), want_pinned, 1e-6, 1e-5);
  room.read();  // for its guards
}

// The id that the rule of draw_rules.h gives, in double precision.
int64_t reference_draw(std::vector<double> weights, const DrawTurn& turn) {
  int64_t first = 0, count = std::ssize(weights);
  for (int round = 0; count > 1; ++round) {
    const int64_t size = divide_up(count, 16), end = first + count;
    const auto sum = [&](int64_t from, int64_t to) {
      return std::reduce(weights.begin() + from, weights.begin() + to);
    };
    const double aim = turn.uniforms[round] * sum(first, end);
    const int64_t start = first;
    while (sum(start, std::min(first + size, end)) <= aim) first += size;
    count = std::min(size, end - first);
  }
  return first;
}

}  // namespace

TEST_CASE("op: Softmax sets, or adds, a share of the probabilities") {
  for (const auto& [rows, cols, gap] : std::vector<std::array<int64_t, 3>>{{1, 5, 0}, {6, 37, 3}, {2, 2051, 5}}) {
    Random random(cols);
    const Guarded first(DType::f32, random_matrix(random, rows, cols, 100), gap);
    const Guarded second(DType::f32, random_matrix(random, rows, cols, 5), gap);
    Matrix expected = softmax_of(first.read());
    const Matrix other = softmax_of(second.read());
    for (int64_t i = 0; i < rows * cols; ++i) expected.values[i] = 0.25 * expected.values[i] + 0.75 * other.values[i];
    test_device().run(Softmax{first, first, 0.25F});
    test_device().run(Softmax{first, second, 0.75F, true});
    check_close(first.read(), expected, 1e-5, 1e-9);
  }
}

TEST_CASE("op: TopK gives each group's best ways, with ties to the first row and the lowest id") {
  std::vector<int32_t> each_row(10);
  std::iota(each_row.begin(), each_row.end(), 0);
  for (const bool probabilities : {false, true}) {
    check_top_k({{0, 1}, 5, 1, 0, false, probabilities});
    check_top_k({each_row, 37, 5, 3, false, probabilities});
    check_top_k({{0, 1, 2}, 512, 300, 0, false, probabilities});
    check_top_k({{0, 1, 4}, 7, 6, 1, true, probabilities});
    check_top_k({{0, 4, 5, 9}, 2051, 4, 5, true, probabilities});
    check_top_k({{0, 40}, 300, 90, 0, true, probabilities});
  }
  check_top_k({{0, 2}, 33003, 5, 0, true, false});
}

TEST_CASE("op: TopK and Draw let NaN show in their results") {
  const Guarded values(DType::f32, 1, 300), log_probs(DType::f32, Matrix(1, 2)), ids(DType::i32, Matrix(1, 2));
  const Guarded pinned(DType::f32, Matrix(1, 1)), room(DType::i32, 1, top_k_room_words(300));
  for (const bool probabilities : {false, true}) {
    test_device().run(TopK{log_probs, ids, {}, pinned, values, probabilities, end_id, first_id, room});
    CHECK(std::isnan(pinned.read()(0, 0)));
    check_close(ids.read(), Matrix(1, 2, -1), 0, 0);
  }
  const Guarded drawn(DType::f32, Matrix(1, 1));
  const DeviceBuffer turns = put(std::vector<DrawTurn>(1));
  test_device().run(Draw{ids.col_range(0, 1), drawn, values, {}, turns, 1, end_id, first_id});
  CHECK(std::isnan(drawn.read()(0, 0)));
}

TEST_CASE("op: Draw narrows by its random numbers, among the tokens that may be drawn") {
  constexpr int64_t rows = 12;
  for (const auto& [cols, temperature] :
       std::vector<std::pair<int64_t, double>>{{5, 1}, {17, 0.5}, {1100, 1}, {300, 3}}) {
    Random random(cols);
    const Guarded values(DType::f32, softmax_of(random_matrix(random, rows, cols, 3)), 3);
    const Guarded ids(DType::i32, rows, 1), log_probs(DType::f32, rows, 1);
    const Matrix p = values.read();
    Matrix want_ids(rows, 1), want_log_probs(rows, 1);
    std::vector<DrawTurn> turns(rows);
    for (int64_t r = 0; r < rows; ++r) {
      turns[r] = {.may_end = static_cast<int32_t>(r % 2), .must_end = r == 4 ? 1 : 0};
      for (double& uniform : turns[r].uniforms) uniform = random.uniform();
      std::vector<double> weights(cols);
      for (int64_t id = 0; id < cols; ++id)
        weights[id] = id >= first_id || (id == end_id && r % 2 == 1) ? std::pow(p(r, id), 1 / temperature) : 0;
      const int64_t id = r == 4 ? end_id : reference_draw(weights, turns[r]);
      want_ids(r, 0) = static_cast<double>(id), want_log_probs(r, 0) = std::log(p(r, id));
    }
    const DeviceBuffer sent = put(turns);
    test_device().run(Draw{ids, log_probs, values, {}, sent, temperature, end_id, first_id});
    check_close(ids.read(), want_ids, 0, 0);
    check_close(log_probs.read(), want_log_probs, 1e-6, 1e-6);
  }
}
