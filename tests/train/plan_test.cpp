#include "train/plan/model_size.h"

#include "support/helpers.h"
#include "train/plan/recipe.h"
#include "train/update/schedule.h"

using namespace nmt;
using namespace nmt::train;

namespace {

constexpr CorpusSize small_corpus{30e3, 450e3}, large_corpus{4e6, 130e6};

// A device that does these many multiply-adds a second, at three for each weight and token.
Capacity device_of(double rate) {
  return {.speed = [rate](const Settings& sizes) { return rate / (3 * layer_parameters(sizes)); }};
}
const Capacity laptop = device_of(1e11), gpu = device_of(1e14);

SettingSet fitted(const Fields& flags, const CorpusSize& corpus, const Capacity& capacity) {
  SettingSet settings = settings_for_new_run(SettingSet(flags), corpus);
  fit_to_job(settings, corpus, capacity);
  return settings;
}

double size_for(const std::string& time, const CorpusSize& corpus, const Capacity& capacity) {
  return layer_parameters(*fitted({{"max-time", time}}, corpus, capacity));
}

}  // namespace

TEST_CASE("auto: more time or a faster device gives a larger model, as far as the corpus can feed one") {
  CHECK(size_for("10m", large_corpus, laptop) < size_for("1d", large_corpus, laptop));
  CHECK(size_for("10m", large_corpus, laptop) < size_for("10m", large_corpus, gpu));
  CHECK(size_for("1m", small_corpus, laptop) < size_for("1d", small_corpus, laptop));
  CHECK(size_for("1d", small_corpus, gpu) == size_for("30d", small_corpus, gpu));
  CHECK(size_for("1d", small_corpus, gpu) < size_for("1d", large_corpus, gpu));
  CHECK(fitted({}, large_corpus, {})->width < fitted({}, large_corpus, {.has_gpu = true})->width);
}

TEST_CASE("auto: ten minutes on a laptop give a large corpus a thousand updates, with a warm-up that fits them") {
  const SettingSet settings = fitted({{"max-time", "10m"}}, large_corpus, laptop);
  CHECK(600 * laptop.speed(*settings) / static_cast<double>(settings->batch_tokens) > 1000);
  CHECK((!settings->warmup && settings->schedule == Decay::linear));
}

TEST_CASE("auto: a limit of updates or epochs gives the same run at any speed") {
  for (const Fields& limit : {Fields{{"max-updates", "5000"}}, Fields{{"max-epochs", "3"}}})
    CHECK(fitted(limit, large_corpus, laptop).texts() == fitted(limit, large_corpus, gpu).texts());
}

TEST_CASE("auto: what the user gives is kept, and the rest makes a valid model with it") {
  for (const auto& [name, value] : Fields{{"width", "90"}, {"heads", "5"}, {"layers", "1"}, {"decoder-layers", "7"}}) {
    for (const char* time : {"10s", "1h", "30d"}) {
      const SettingSet settings = fitted({{"arch", "auto"}, {name, value}, {"max-time", time}}, large_corpus, gpu);
      CHECK(settings.texts().at(name) == value);
      CHECK(config_problem(model_of(*settings, {.vocabulary = 100})).empty());
    }
  }
}

TEST_CASE("auto: dropout begins once pairs come again, and grows faster for a larger model or a smaller corpus") {
  const Settings narrow = *fitted({{"arch", "auto"}, {"width", "128"}, {"layers", "4"}}, small_corpus, {});
  Settings wide = narrow;
  wide.width = 512;
  const auto rate = [](const Settings& settings, double epochs, double tokens) {
    return dropout_at(settings, epochs, tokens).target_embedding;
  };
  CHECK(rate(wide, 1, 1e5) == 0);
  CHECK(rate(narrow, 5, 1e6) < rate(narrow, 50, 1e6));
  CHECK(rate(narrow, 5, 1e6) < rate(wide, 5, 1e6));
  CHECK(rate(narrow, 5, 1e6) < rate(narrow, 5, 1e5));
  CHECK(rate(wide, 1e6, 1e5) < 0.5);
}

TEST_CASE("a given --dropout has one rate for embeddings and branches, and none after them") {
  const SettingSet given(Fields{{"dropout", "0.125"}});
  const model::DropoutRates rates = dropout_at(*settings_for_new_run(given, small_corpus), 4, 1e5);
  CHECK(rates.residual == 0.125F);
  CHECK(rates.source_embedding == 0.125F);
  CHECK(rates.target_embedding == 0.125F);
  CHECK(rates.decoder_result == 0);
}

TEST_CASE("auto samples its softmax, and a named preset does not") {
  CHECK(settings_for_new_run({}, large_corpus)->samples_softmax());
  CHECK(!settings_for_new_run(SettingSet(Fields{{"arch", "base"}}), large_corpus)->samples_softmax());
  CHECK(!settings_for_new_run(SettingSet(Fields{{"softmax-share", "1"}}), large_corpus)->samples_softmax());
}

TEST_CASE("sizes with no --arch are those of the default model, and only post-norm needs a fixed preset") {
  const SettingSet wide = settings_for_new_run(SettingSet(Fields{{"width", "256"}}), small_corpus);
  CHECK((wide->arch == Preset::automatic && wide->width == 256));
  const SettingSet post_norm(Fields{{"norm", "post"}});
  CHECK(settings_for_new_run(post_norm, small_corpus)->arch == Preset::tiny);
  CHECK(settings_for_new_run(post_norm, large_corpus)->arch == Preset::base);
}
