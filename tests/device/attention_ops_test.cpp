#include <array>
#include <cmath>
#include <numeric>

#include "device/reference_dropout.h"

using namespace nmt;
using namespace nmt::device;
using namespace nmt::test;

namespace {

struct Inputs {
  Matrix q, k, v, d_out;
  bool scaled;
  Matrix bias;  // may be empty
};

struct Results {
  Matrix out, log_sums, d_q, d_k, d_v, d_bias;
};

// One query and head, attending to the given rows, forward and backward. It stands at `place` among them.
void attend(Results& results, const Inputs& in, int64_t query, int64_t place, int64_t head,
            const std::vector<int32_t>& keys, const std::function<double(int64_t)>& dropout) {
  const int64_t width = in.q.cols / results.log_sums.cols, first = head * width;
  const double scale = in.scaled ? 1 / std::sqrt(width) : 1;
  const int64_t reach = in.bias.rows / 2;
  const auto bias_of = [&](size_t key) { return reach + std::clamp(static_cast<int64_t>(key) - place, -reach, reach); };
  std::vector<double> p(keys.size()), d_p(keys.size());
  double total = 0, mean_d_p = 0;
  for (size_t j = 0; j < keys.size(); ++j) {
    for (int64_t c = first; c < first + width; ++c) {
      p[j] += in.q(query, c) * in.k(keys[j], c) * scale;
      d_p[j] += in.d_out(query, c) * in.v(keys[j], c) * dropout(j);
    }
    p[j] = std::exp(p[j] + (reach > 0 ? in.bias(bias_of(j), head) : 0));
    total += p[j];
    mean_d_p += p[j] * d_p[j];
  }
  results.log_sums(query, head) = std::log(total);
  for (size_t j = 0; j < keys.size(); ++j) {
    const double weight = p[j] / total * dropout(j), d_score = p[j] / total * (d_p[j] - mean_d_p / total) * scale;
    if (reach > 0) results.d_bias(bias_of(j), head) += d_score / scale;
    for (int64_t c = first; c < first + width; ++c) {
      results.out(query, c) += weight * in.v(keys[j], c);
      results.d_v(keys[j], c) += weight * in.d_out(query, c);
      results.d_q(query, c) += d_score * in.k(keys[j], c);
      results.d_k(keys[j], c) += d_score * in.q(query, c);
    }
  }
}

// The bias's gradient starts at 1, as it is added to.
Results first_results(int64_t queries, int64_t keys, int64_t cols, int64_t heads, int64_t reach) {
  return {{queries, cols}, {queries, heads}, {queries, cols}, {keys, cols}, {keys, cols}, {2 * reach + 1, heads, 1}};
}

struct AttentionCase {
  std::vector<std::array<int32_t, 2>> lengths;  // queries and keys of each sentence
  int32_t heads, width, gap;
  bool causal;
  float dropout;
  int32_t reach = 0;  // of a bias; 0: none
  bool scaled = true;
  bool decoding = false;  // which has no dropout keys
};

void check_attention(DType type, const AttentionCase& form) {
  Attention op{.heads = form.heads, .causal = form.causal};
  std::vector<int32_t> spans;
  int32_t queries = 0, keys = 0;
  for (const auto& [query_count, key_count] : form.lengths) {
    spans.insert(spans.end(), {queries, query_count, keys, key_count});
    queries += query_count;
    keys += key_count;
    op.most_queries = std::max(op.most_queries, query_count);
    op.most_keys = std::max(op.most_keys, key_count);
  }
  Random random(queries);
  const int64_t cols = int64_t{form.heads} * form.width, gap = form.gap;
  const Guarded q(type, random_matrix(random, queries, cols, form.scaled ? 2 : 0.5), gap),
      k(type, random_matrix(random, keys, cols, 2), gap);
  const Guarded v(type, random_matrix(random, keys, cols), gap), d_out(type, random_matrix(random, queries, cols));
  const Guarded out(type, queries, cols), log_sums(DType::f32, queries, form.heads), span_list = guarded_list(spans, 4);
  const Guarded d_q(type, queries, cols, gap), d_k(type, keys, cols, gap), d_v(type, keys, cols, gap);
  const ReferenceDropout dropout(random, queries, form.dropout);

  const Guarded bias(DType::f32, random_matrix(random, 2 * form.reach + 1, form.heads, 2)),
      d_bias(DType::f32, Matrix(bias.rows, bias.cols, 1));

  const Inputs in{q.read(), k.read(), v.read(), d_out.read(), form.scaled, bias.read()};
  Results expected = first_results(queries, keys, cols, form.heads, form.reach);
  for (size_t s = 0; s < spans.size(); s += 4) {
    for (int32_t i = 0; i < spans[s + 1]; ++i) {
      std::vector<int32_t> visible(form.causal ? i + 1 : spans[s + 3]);
      std::iota(visible.begin(), visible.end(), spans[s + 2]);
      for (int32_t head = 0; head < form.heads; ++head) {
        attend(expected, in, spans[s] + i, i, head, visible,
               [&](int64_t j) { return dropout.factor(spans[s] + i, attention_element(head, j)); });
      }
    }
  }

  op = {out, log_sums, q, k, v, span_list, op.heads, op.most_queries, op.most_keys, op.causal, dropout.operand()};
  if (form.decoding) op.dropout = {};
  op.scoring = {form.scaled, form.reach > 0 ? Tensor(bias) : Tensor{}};
  test_device().run(op);
  test_device().run(AttentionBackward{op, d_q, d_k, d_v, d_out, form.reach > 0 ? Tensor(d_bias) : Tensor{}});
  // Tensor cores round the weights, and their gradients, to the operands' type before multiplying.
  const double rounding = rounding_of(type), slack = 2 * rounding + 1e-5;
  check_close(out.read(), expected.out, rounding, slack);
  check_close(log_sums.read(), expected.log_sums, 1e-5, 1e-5);
  check_close(d_q.read(), expected.d_q, rounding, slack);
  check_close(d_k.read(), expected.d_k, rounding, slack);
  check_close(d_v.read(), expected.d_v, rounding, slack);
  check_close(d_bias.read(), expected.d_bias, rounding, 4 * slack);
}

}  // namespace

TEST_CASE("op: Attention and its gradient match a double-precision reference") {
  const std::vector<AttentionCase> forms{{{{1, 1}}, 1, 4, 0, false, 0},
                                         {{{3, 5}, {17, 2}, {1, 33}}, 3, 6, 1, false, 0.2F},
                                         {{{5, 5}, {1, 1}, {35, 35}, {16, 16}}, 2, 32, 64, true, 0},
                                         {{{19, 19}, {2, 2}}, 1, 50, 0, true, 0.3F},
                                         {{{70, 131}, {4, 9}}, 1, 64, 0, false, 0.1F},
                                         {{{64, 64}, {130, 130}}, 1, 16, 0, true, 0.1F},
                                         {{{67, 20}, {3, 66}}, 2, 72, 0, false, 0.2F},
                                         {{{5, 5}, {1, 1}, {19, 19}}, 3, 6, 1, false, 0.2F, 3, false},
                                         {{{70, 70}, {9, 9}}, 2, 16, 0, true, 0, 128, false},
                                         {{{67, 67}}, 1, 72, 0, false, 0.1F, 20},
                                         {{{3, 6}, {4, 4}, {5, 2}, {2, 7}, {1, 1}}, 2, 8, 0, false, 0, 2},
                                         {{{4, 21}, {1, 3}, {6, 16}, {3, 1}}, 2, 32, 64, false, 0, 0, false, true},
                                         {{{2, 35}, {1, 18}}, 3, 54, 1, false, 0, 0, true, true}};
  for_each_type([&](DType type) {
    for (const AttentionCase& form : forms) check_attention(type, form);
  });
}

// A real GPU packs sentences only if there are enough of them to leave no multiprocessor idle.
TEST_CASE("op: Attention keeps short sentences apart, though they share a tile") {
  const bool is_real_gpu = test_device().traits().kind == DeviceKind::cuda &&
                           test_device().traits().description.find("simulated") == std::string::npos;
  for (const bool causal : {false, true}) {
    AttentionCase form{{}, is_real_gpu ? 16 : 2, 8, 0, causal, 0.2F, causal ? 5 : 0};
    for (int32_t i = 0; i < (is_real_gpu ? 130 : 13); ++i) {
      const int32_t queries = i == 6 ? 66 : 1 + i * 7 % 13;
      form.lengths.push_back({queries, causal ? queries : 1 + i * 5 % 17});
    }
    for (const DType type : {DType::f32, DType::bf16}) check_attention(type, form);
  }
}

TEST_CASE("op: AttentionStep attends to each row's own history") {
  for_each_type([](DType type) {
    for (const auto& size : std::vector<std::array<int32_t, 5>>{
             {1, 1, 1, 4}, {5, 37, 3, 10}, {3, 16, 2, 64}, {2, 5, 2, 270}, {3, 21, 3, 4, 9}}) {
      const auto [rows, steps, heads, width, reach] = size;
      Random random(steps);
      const int64_t cols = int64_t{heads} * width, cached = 50;
      const Guarded q(type, random_matrix(random, rows, cols, 2), 8),
          k(type, random_matrix(random, cached, cols, 2), 8);
      const Guarded v(type, random_matrix(random, cached, cols), 8), out(type, rows, cols);
      const Guarded bias(DType::f32, random_matrix(random, 2 * reach + 1, heads, 2));
      const Inputs in{q.read(), k.read(), v.read(), {rows, cols}, reach == 0, bias.read()};
      Results expected = first_results(rows, cached, cols, heads, reach);
      std::vector<int32_t> histories, positions;
      for (int32_t r = 0; r < rows; ++r) {
        std::vector<int32_t> history(r == 0 ? steps : 1 + random.below(steps));
        positions.push_back(static_cast<int32_t>(history.size()) - 1);
        for (int32_t& row : history) row = static_cast<int32_t>(random.below(cached));
        for (int32_t head = 0; head < heads; ++head)
          attend(expected, in, r, positions.back(), head, history, [](int64_t) { return 1; });
        history.resize(steps, INT32_MAX);
        histories.insert(histories.end(), history.begin(), history.end());
      }
      const Guarded history = guarded_list(histories, steps), places = guarded_list(positions);
      test_device().run(
          AttentionStep{out, q, k, v, history, places, heads, {in.scaled, reach > 0 ? Tensor(bias) : Tensor{}}});
      check_close(out.read(), expected.out, rounding_of(type), 1e-5);
    }
  });
}
