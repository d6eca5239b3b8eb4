#include "model/softmax_sample.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "support/model_rig.h"

using namespace nmt;
using namespace nmt::model;
using namespace nmt::test;

TEST_CASE("softmax sample: it has every target once, and at least its share of the others, which stand for all") {
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    ModelConfig config{.vocabulary = 5 + static_cast<int32_t>(random.below(3000))};
    config.conventions.has_bos = round % 2 == 0;
    std::vector<int32_t> targets(random.below(400));
    for (int32_t& id : targets) id = 3 + static_cast<int32_t>(random.below(config.vocabulary - 3));
    const double share = random.uniform(0.001, 1);
    const SoftmaxSample sample = draw_softmax_sample(config, targets, share, random.next());
    std::set<int32_t> needed(targets.begin(), targets.end());
    needed.insert(model::end_of_sentence);
    const int outputs = config.vocabulary - config.first_output(), others = outputs - std::ssize(needed);
    if (sample.rows.empty()) {
      CHECK((1 - share) * others <= outputs / 32.0 + 2);
      continue;
    }
    CHECK(std::ranges::adjacent_find(sample.rows, std::greater_equal()) == sample.rows.end());
    CHECK((sample.rows.front() >= 0 && sample.rows.back() < outputs));
    CHECK(sample.rows.size() - needed.size() >= share * others);
    CHECK(std::ranges::all_of(needed, [&](int32_t id) {
      const int32_t column = sample.columns[id];
      return sample.rows.at(column) == id - config.first_output() && sample.log_weights[column] == 0;
    }));
    double count = 0;
    for (const float log_weight : sample.log_weights) count += std::exp(log_weight);
    CHECK(count == doctest::Approx(outputs).epsilon(1e-5));
  }
}

// With one token to predict, exp(loss) is the denominator over a numerator that all samples share.
TEST_CASE("softmax sample: on average the denominator is that of the whole softmax") {
  const RandomExamples batch(23, {{3, 0}});
  for (const size_t kind : {0, 4, 5}) {
    ModelRig rig(small_configs()[kind]);
    rig.smoothing = 0;
    const double whole = std::exp(rig.loss(batch.examples, {}));
    // There are no more starts than subwords, so these draws find every sample.
    std::set<std::vector<int32_t>> seen;
    double sum = 0;
    for (uint64_t key = 0; key < 500; ++key) {
      rig.sample = draw_softmax_sample(rig.model->config(), {}, 0.2, key);
      if (seen.insert(rig.sample.rows).second) sum += std::exp(rig.loss(batch.examples, {}));
    }
    CHECK(seen.size() > 2);
    CHECK(sum / seen.size() == doctest::Approx(whole).epsilon(1e-4));
  }
}

TEST_CASE("softmax sample: filler and 16 bits change little") {
  const RandomExamples batch(23, {{3, 4}, {1, 2}});
  std::vector<Example> filled = batch.examples;
  add_filler(filled, 16);
  for (const size_t kind : {0, 5}) {
    ModelRig exact(small_configs()[kind]), rough(small_configs()[kind], DType::bf16);
    exact.sample = rough.sample = draw_softmax_sample(exact.model->config(), batch.targets(), 0.2, 1);
    std::vector<float> gradient;
    CHECK(rough.loss(filled, {}, &gradient) ==
          doctest::Approx(exact.loss(batch.examples, {})).epsilon(2 * rounding_of(DType::bf16)));
  }
}
