#include <algorithm>
#include <cmath>

#include "support/model_rig.h"

using namespace nmt;
using namespace nmt::model;
using namespace nmt::test;

namespace {

constexpr DropoutRates all_dropout{.residual = 0.2F,
                                   .attention = 0.1F,
                                   .ffn = 0.15F,
                                   .source_embedding = 0.1F,
                                   .target_embedding = 0.3F,
                                   .decoder_result = 0.25F};

double distance(const std::vector<float>& a, const std::vector<float>& b) {
  double difference = 0, size = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    difference += (a[i] - b[i]) * (a[i] - b[i]);
    size += b[i] * b[i];
  }
  return std::sqrt(difference / size);
}

void check_gradient(ModelRig& rig, const RandomExamples& batch) {
  const ModelConfig& config = rig.model->config();
  std::vector<float> gradient;
  rig.loss(batch.examples, all_dropout, &gradient);
  const std::vector<float> centre = rig.values;
  Random random(5);
  for (const NamedParam& tensor : rig.model->layout().tensors()) {
    std::vector<double> direction(tensor.size());
    double slope = 0;
    for (int64_t i = 0; i < tensor.size(); ++i) {
      if (config.conventions.fixed_padding && tensor.stage == 0 && i / tensor.cols == hidden_word) {
        CHECK(gradient[tensor.offset + i] == 0);
        continue;
      }
      direction[i] = random.uniform(-1, 1) * std::sqrt(3.0 / tensor.size());
      slope += direction[i] * gradient[tensor.offset + i];
    }
    const auto loss_at = [&](double step) {
      rig.values = centre;
      for (int64_t i = 0; i < tensor.size(); ++i)
        rig.values[tensor.offset + i] += static_cast<float>(step * direction[i]);
      return rig.loss(batch.examples, all_dropout);
    };
    // A long step may cross the corner of a ReLU, and a short one drowns in fp32's rounding: one must do.
    double error = INFINITY;
    for (const double step : {2e-2, 5e-3, 1e-3}) {
      if (error > 1e-3) error = std::min(error, std::abs((loss_at(step) - loss_at(-step)) / (2 * step) - slope));
    }
    INFO(tensor.name, " ", slope);
    CHECK(error < 2e-3 + 2e-3 * std::abs(slope));
  }
}

}  // namespace

TEST_CASE("base and big have the published numbers of parameters") {
  CHECK(make_model({32768, 6, 6, 512, 2048, 8})->layout().parameter_count() == 60917760);
  CHECK(make_model({32768, 6, 6, 1024, 4096, 16, NormPlace::post})->layout().parameter_count() == 209911808);
}

TEST_CASE("every tensor's gradient matches finite differences, with dropout on") {
  const RandomExamples batch(23, {{3, 4}, {1, 2}, {5, 0}});
  for (const ModelConfig& config : small_configs()) {
    ModelRig rig(config);
    check_gradient(rig, batch);
  }
}

TEST_CASE("with a sampled softmax, every tensor's gradient matches finite differences") {
  const RandomExamples batch(23, {{3, 4}, {1, 2}, {5, 0}});
  for (const size_t kind : {0, 4, 5}) {
    ModelRig rig(small_configs()[kind]);
    rig.sample = draw_softmax_sample(rig.model->config(), batch.targets(), 0.3, 1);
    REQUIRE(!rig.sample.rows.empty());
    check_gradient(rig, batch);
  }
}

TEST_CASE("each embedding and the decoder's result have a dropout rate of their own") {
  constexpr float all = 0.99999F;
  ModelRig rig(small_config(true));
  const auto loss = [&](const std::vector<int32_t>& source, const std::vector<int32_t>& target, DropoutRates rates) {
    return rig.loss(std::array{Example{source, target}}, rates);
  };
  CHECK(loss({5, 6}, {7}, {.source_embedding = all}) == loss({8, 9}, {7}, {.source_embedding = all}));
  CHECK(loss({5, 6}, {7}, {.target_embedding = all}) != loss({8, 9}, {7}, {.target_embedding = all}));
  // With no inputs, a label's loss depends on its place alone, so two sentences can trade their second words.
  const auto change_on_trading = [&](DropoutRates rates) {
    return std::abs(loss({5}, {7, 8}, rates) + loss({5}, {9, 10}, rates) - loss({5}, {7, 10}, rates) -
                    loss({5}, {9, 8}, rates));
  };
  CHECK(change_on_trading({.target_embedding = all}) < 1e-4);
  CHECK(change_on_trading({.source_embedding = all}) > 1e-2);
  CHECK(loss({5, 6}, {7}, {.decoder_result = all}) == doctest::Approx(2 * std::log(rig.model->config().vocabulary)));
}

TEST_CASE("a batch's loss and gradient are the sums of its parts', with dropout on") {
  // Enough sentences for an LSTM to run them in groups.
  std::vector<std::pair<int, int>> lengths{{3, 4}, {20, 18}, {1, 1}, {7, 9}};
  for (int i = 0; i < 13; ++i) lengths.emplace_back(i % 3, i % 2);
  const RandomExamples batch(23, lengths);
  for (const size_t kind : {0, 2, 4, 5, 6}) {
    ModelRig rig(small_configs()[kind]);
    const std::span<const Example> all = batch.examples;
    std::vector<float> whole, head, tail;
    const double loss = rig.loss(all, all_dropout, &whole);
    CHECK(rig.loss(all.first(3), all_dropout, &head) + rig.loss(all.subspan(3), all_dropout, &tail) ==
          doctest::Approx(loss).epsilon(1e-6));
    for (size_t i = 0; i < head.size(); ++i) head[i] += tail[i];
    CHECK(distance(head, whole) < 1e-5);
  }
}

TEST_CASE("filler rounds both sides of a batch up, and changes neither its loss nor its gradient") {
  const RandomExamples batch(23, {{3, 4}, {20, 18}, {1, 0}, {1, 9}});
  for (const int64_t step : {2, 31, 128}) {
    std::vector<Example> filled = batch.examples;
    add_filler(filled, step);
    size_t sources = 0, targets = 0;
    for (const Example& example : filled) sources += example.source.size() + 1, targets += example.target.size() + 1;
    CHECK(sources % step == 0);
    CHECK(targets % step == 0);
    for (const size_t kind : {0, 2}) {
      ModelRig rig(small_configs()[kind]);
      std::vector<float> plain, with_filler;
      const double loss = rig.loss(batch.examples, all_dropout, &plain);
      CHECK(rig.loss(filled, all_dropout, &with_filler) == doctest::Approx(loss).epsilon(1e-6));
      CHECK(distance(with_filler, plain) < 1e-5);
    }
  }
}

TEST_CASE("word dropout hides its share of the inputs on both sides, and no label or end of sentence") {
  const RandomExamples batch(23, std::vector<std::pair<int, int>>(200, {10, 10}));
  device::Arena arena(test_device(), 1 << 20);
  const PackedBatch packed = BatchPacker(small_config(true)).pack(test_device(), arena, batch.examples, 0.25F);
  const auto count = [](const Tensor& list, int32_t id) {
    std::vector<int32_t> ids(list.rows);
    test_device().download_now(ids.data(), list);
    return std::ranges::count(ids, id);
  };
  for (const Tensor& ids : {packed.source.ids, packed.target.ids}) {
    CHECK(std::abs(count(ids, hidden_word) - 500) < 80);  // four deviations
    CHECK(count(ids, end_of_sentence) == 200);
  }
  CHECK(count(packed.labels, hidden_word) == 0);
}

TEST_CASE("16-bit passes stay close to fp32") {
  const RandomExamples batch(23, {{3, 4}, {20, 18}, {7, 9}});
  std::vector<float> exact, rough;
  for (const size_t kind : {0, 2, 4, 5, 6}) {
    const double loss = ModelRig(small_configs()[kind]).loss(batch.examples, all_dropout, &exact);
    for (const DType type : {DType::bf16, DType::f16}) {
      CHECK(ModelRig(small_configs()[kind], type).loss(batch.examples, all_dropout, &rough) ==
            doctest::Approx(loss).epsilon(2 * rounding_of(type)));
      CHECK(distance(rough, exact) < 40 * rounding_of(type));
    }
  }
}

TEST_CASE("a pass names every stage, rising for weights and falling for gradients") {
  struct Recorder : StageListener {
    std::vector<int> needed, done;
    void weights_needed(int stage) override { needed.push_back(stage); }
    void gradient_done(int stage) override { done.insert(done.begin(), stage); }
  };
  for (const ModelConfig& config : small_configs()) {
    ModelRig rig(config);
    Recorder recorder;
    rig.listener = &recorder;
    std::vector<float> gradient;
    rig.loss(RandomExamples(23, {{2, 2}}).examples, {}, &gradient);
    std::vector<int> stages;
    for (int stage = 0; stage <= rig.model->layout().output_stage(); ++stage) stages.push_back(stage);
    CHECK(recorder.needed == stages);
    CHECK(recorder.done == stages);
  }
}
