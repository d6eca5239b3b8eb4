// Checks that reach the kernels that a real model gets. They are small, unless the variable NMT_TEST_FULL_SIZE is set.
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
