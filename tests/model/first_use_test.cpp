#include <map>

#include "model/first_use/trial.h"
#include "support/model_rig.h"

using namespace nmt;
using namespace nmt::model;
using namespace nmt::test;

namespace {

void run_trial(const ModelConfig& config, DType type, const Trial::Reader& reader) {
  Trial(test_device(), config, type, Use::sampled_training).pass(reader);
  Trial translation(test_device(), config, type, Use::translation);
  translation.pass([&](const Reading& reading) {
    if (reading.name != "the loss") reader(reading);
  });
  translation.decode(reader);
}

}  // namespace

TEST_CASE("first use: a trial keeps a model's width unless it is huge, and its vocabulary's unevenness") {
  const ModelConfig big = cut_down({32003, 6, 6, 1024, 4096, 16});
  CHECK(big.encoder_layers + big.decoder_layers == 2);
  CHECK(big.width == 1024);
  CHECK(big.vocabulary < 400);
  CHECK(big.vocabulary % 8 == 3);
  const ModelConfig huge = cut_down({256000, 32, 32, 4096, 16384, 32});
  CHECK(cut_down({300, 1, 1, 4, 8, 1}).width == 16);
  CHECK(huge.width == 1024);
  CHECK(huge.width / huge.heads == 128);
}

// The CPU's 16-bit types stand in for a sound GPU's.
TEST_CASE("first use: rounding takes well under the tolerance, in every kind of model") {
  for (ModelConfig config : small_configs()) {
    config.width = 32, config.ffn *= 4, config.vocabulary = 8003;
    config = cut_down(config);
    std::map<std::string, Reading> exact;
    run_trial(config, DType::f32, [&](const Reading& reading) { exact[reading.name] = reading; });
    REQUIRE(exact.contains("the gradient of model.shared.weight"));
    for (const DType type : {DType::bf16, DType::f16}) {
      run_trial(config, type, [&](const Reading& reading) {
        INFO(describe(config), ": ", reading.name);
        CHECK(relative_error(reading, exact.at(reading.name)) < 0.6 * tolerance_of(reading, type));
      });
    }
  }
}
