// Checks that reach the kernels that a real model gets. They are small, unless the variable NMT_TEST_FULL_SIZE is set.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "device/gemm_check.h"
#include "support/model_rig.h"

using namespace nmt;
using namespace nmt::device;
using namespace nmt::test;

namespace {

bool full_size() { return std::getenv("NMT_TEST_FULL_SIZE") != nullptr; }

}  // namespace

TEST_CASE("card: the GEMMs of a layer and of the logits are right, with no fallback") {
  const DType type = test_device().traits().precision;
  const int64_t tokens = full_size() ? 2050 : 34, width = full_size() ? 1024 : 16, ffn = 4 * width;
  const int64_t vocabulary = full_size() ? 8000 : 264, before = fallbacks();
  check_gemm(type, {.transpose_b = true, .bias = true, .relu = true}, tokens, ffn, width, 0);
  check_gemm(type, {.accumulate = true}, tokens, width, ffn, 0);
  check_gemm(type, {.transpose_a = true, .accumulate = true, .wide_out = true}, ffn, width, tokens, 0);
  check_gemm(type, {.transpose_b = true, .wide_out = true}, tokens / 4, vocabulary, width, 0);
  CHECK(fallbacks() == before);
}

TEST_CASE("card: each tensor's gradient in 16 bits is near fp32's, and has the same bits every time") {
  model::ModelConfig config = small_configs().front();
  config.width = 16, config.ffn = 32;
  if (full_size()) {
    config.vocabulary = 32768, config.max_length = 128;
    config.encoder_layers = config.decoder_layers = 6, config.width = 512, config.ffn = 2048, config.heads = 8;
  }
  std::vector<std::pair<int, int>> lengths(full_size() ? 94 : 4);
  for (int i = 0; i < std::ssize(lengths); ++i) lengths[i] = {7 + i * 5 % 49, i == 50 ? 90 : 7 + i * 3 % 49};
  const RandomExamples batch(config.vocabulary, lengths);
  const int64_t arena_bytes = full_size() ? int64_t{3} << 30 : 8 << 20;
  const DType type = test_device().traits().precision == DType::f16 ? DType::f16 : DType::bf16;
  std::vector<float> exact, rough, again;
  ModelRig(config, DType::f32, arena_bytes).loss(batch.examples, {0.1F, 0.1F}, &exact);
  ModelRig rig(config, type, arena_bytes);
  rig.loss(batch.examples, {0.1F, 0.1F}, &rough);
  rig.loss(batch.examples, {0.1F, 0.1F}, &again);
  CHECK(std::memcmp(rough.data(), again.data(), 4 * rough.size()) == 0);
  for (const model::NamedParam& tensor : rig.model->layout().tensors()) {
    if (tensor.name.ends_with("k_proj.bias")) continue;  // The softmax ignores it, so its gradient is all rounding.
    double error = 0, size = 0;
    for (int64_t i = tensor.offset; i < tensor.offset + tensor.size(); ++i) {
      error += (rough[i] - exact[i]) * (rough[i] - exact[i]);
      size += exact[i] * exact[i];
    }
    INFO(tensor.name);
    CHECK(std::sqrt(error / size) < 0.15);
  }
}

// At full size, NLLB's logits: over 2^31 elements in 16 bits, and over 2^32 bytes in either type. Rows repeat with a
// period that no wrapped offset could keep.
TEST_CASE("card: the loss, its gradient and the best tokens are right in every row of huge logits") {
  constexpr int64_t period = 7, width = 16;
  const int64_t rows = full_size() ? 8448 : 18, vocabulary = full_size() ? 256206 : 270;
  const DType type = test_device().traits().precision == DType::f16 ? DType::f16 : DType::bf16;
  Random random(1);
  const Guarded table(type, random_matrix(random, vocabulary, width, 0.5));
  const Matrix kinds = Guarded(type, random_matrix(random, period, width)).read(), words = table.read();

  std::vector<int32_t> targets(rows);
  Matrix inputs(rows, width), nll(rows, 1), best(rows / 2 + 1, 1), d_inputs(rows, width);
  for (int64_t kind = 0; kind < period; ++kind) {
    const int64_t target = vocabulary - 1 - 30 * kind;
    std::vector<double> powers(vocabulary), mean(width);
    double total = 0;
    for (int64_t id = 0; id < vocabulary; ++id) {
      double logit = 0;
      for (int64_t c = 0; c < width; ++c) logit += kinds(kind, c) * words(id, c);
      total += powers[id] = std::exp(logit);
      for (int64_t c = 0; c < width; ++c) mean[c] += powers[id] * words(id, c);
    }
    const double most = std::ranges::max(powers);
    for (int64_t r = kind; r < rows; r += period) {
      targets[r] = static_cast<int32_t>(target);
      nll(r, 0) = std::log(total / powers[target]);
      if (r < best.rows) best(r, 0) = std::log(most / total);
      for (int64_t c = 0; c < width; ++c)
        inputs(r, c) = kinds(kind, c), d_inputs(r, c) = 128 * (mean[c] / total - words(target, c));
    }
  }

  const Guarded x(type, inputs), list = guarded_list(targets), totals(DType::f32, Matrix(1, 2));
  const Guarded row_nll(DType::f32, rows, 1), d_x(type, rows, width), log_probs(DType::f32, best.rows, 1);
  const DeviceBuffer room = test_device().buffer(DType::f32, best.rows, round_up(vocabulary, 64));
  const DeviceBuffer state = put_state({});
  const Tensor logits = Tensor::dense(room.data, type, rows, room.cols).col_range(0, vocabulary);
  test_device().run(Gemm{.out = logits, .a = x, .b = table, .transpose_b = true});
  test_device().run(CrossEntropy{logits, list, totals, state, 0, 128, row_nll});
  test_device().run(Gemm{.out = d_x, .a = logits, .b = table});
  check_close(row_nll.read(), nll, 0, 0.03);
  check_close(d_x.read(), d_inputs, 0.02, 1);

  const Guarded ids(DType::i32, best.rows, 1), pinned(DType::f32, best.rows, 1);
  const DeviceBuffer tournament = test_device().buffer(DType::i32, best.rows, top_k_room_words(vocabulary));
  const Tensor wide = room.col_range(0, vocabulary);
  test_device().run(Gemm{.out = wide, .a = x.row_range(0, best.rows), .b = table, .transpose_b = true});
  test_device().run(TopK{.log_probs = log_probs, .ids = ids, .pinned = pinned, .values = wide, .room = tournament});
  check_close(log_probs.read(), best, 0, 1e-3);
}
