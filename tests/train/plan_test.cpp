#include "train/plan/plan.h"

#include "support/helpers.h"
#include "train/plan/recipe.h"
#include "train/plan/weight_sizes.h"
#include "train/settings/trained_model.h"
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
  SettingSet settings = plan_new_run(SettingSet(flags), corpus).settings;
  fit_to_job(settings, corpus, capacity);
  return settings;
}

double size_for(const std::string& time, const CorpusSize& corpus, const Capacity& capacity) {
  return layer_parameters(*fitted({{"max-time", time}}, corpus, capacity));
}

// One rank on each host, all alike.
struct MadeUpMachine : Machine {
  explicit MadeUpMachine(const std::vector<std::string>& names = {"a"}) : hosts(names) {}

  const comm::Topology& topology() const override { return hosts; }
  bool has_gpu() const override { return is_gpu; }
  bool fits(const Settings& settings) override {
    return (settings.adapter_rank > 0 ? 2 : 16) * layer_parameters(settings) < bytes;
  }
  void time(const Settings& /*settings*/, double /*seconds*/) override { ++timings; }
  std::vector<double> speeds(const Settings& settings) const override {
    return std::vector<double>(hosts.ranks(), device_of(rate).speed(settings));
  }
  comm::LinkSpeed link() override { return {link_bytes, 1e-4}; }
  double wire_bytes() const override { return 2; }

  comm::Topology hosts;
  bool is_gpu = false;
  double rate = 1e11, bytes = 1e12, link_bytes = 1e10;
  int timings = 0;
};

Plan planned(const Fields& flags, const CorpusSize& corpus, MadeUpMachine& machine) {
  return plan_run(plan_new_run(SettingSet(flags), corpus).settings, {corpus, Origin::fresh, {.vocabulary = 8000}},
                  machine);
}

int32_t rank_for(const Fields& flags, int32_t width, const CorpusSize& corpus, MadeUpMachine& machine) {
  const model::ModelConfig model{32000, 12, 12, width, 4 * width, 8};
  const Plan recipe = plan_fine_tuning(SettingSet(flags), corpus, {{.config = model}, 0.05});
  return plan_run(recipe.settings, {corpus, Origin::fine_tuned, model}, machine).settings->adapter_rank;
}

}  // namespace

TEST_CASE("plan: with no limit, a run takes hours and not days on any device, and says how long") {
  for (const double rate : {1e11, 1e12, 1e13, 1e14}) {
    MadeUpMachine machine;
    machine.rate = rate, machine.is_gpu = rate > 1e12;
    const CorpusSize corpus{1e6, 30e6};
    const Plan plan = planned({}, corpus, machine);
    const double seconds =
        plan.settings->max_epochs.value_or(0) * corpus.target_tokens / machine.speeds(*plan.settings)[0];
    CHECK((seconds > 600 && seconds < 2 * 3600));
    CHECK(plan.reasons.back().find("will take about " + format_duration(seconds)) != std::string::npos);
  }
}

TEST_CASE("plan: a limit of epochs times nothing, and little memory gives a smaller model") {
  MadeUpMachine machine;
  const int32_t width = planned({{"max-epochs", "20"}}, large_corpus, machine).settings->width;
  machine.bytes = 1e8;
  const Plan plan = planned({{"max-epochs", "20"}}, large_corpus, machine);
  CHECK((plan.settings->width < width && machine.fits(*plan.settings) && machine.timings == 0));
  CHECK(plan.reasons.front().ends_with("more memory"));
}

TEST_CASE("plan: hosts train synchronously on a fast link, and take local steps on a slow one") {
  MadeUpMachine machine({"a", "b"});
  CHECK(!planned({{"max-time", "10m"}}, large_corpus, machine).link.is_local());
  machine.link_bytes = 1e6;
  CHECK(planned({{"max-time", "10m"}}, large_corpus, machine).link.is_local());
}

TEST_CASE("plan: a batch that grows to hide a link gets the rate that it would have if it were given") {
  MadeUpMachine machine({"a", "b"});
  Plan plan;
  for (; plan.link.batch_factor == 1 && machine.link_bytes > 1e6; machine.link_bytes *= 0.9)
    plan = planned({{"max-time", "10m"}}, large_corpus, machine);
  REQUIRE(plan.link.batch_factor > 1);
  machine.link_bytes = 1e10;
  const Fields given{{"max-time", "10m"}, {"batch-tokens", std::to_string(plan.settings->batch_tokens)}};
  CHECK(plan.settings->lr == planned(given, large_corpus, machine).settings->lr);
}

TEST_CASE("plan: fine-tuning takes adapters where the weights would not fit, unless the user has chosen") {
  MadeUpMachine machine;
  CHECK(rank_for({}, 1024, large_corpus, machine) == 0);
  CHECK(rank_for({}, 512, small_corpus, machine) == 0);
  machine.bytes = 4e9;
  CHECK(rank_for({}, 1024, large_corpus, machine) > 0);
  CHECK(rank_for({{"adapter-rank", "0"}}, 1024, large_corpus, machine) == 0);
}

TEST_CASE("auto: more time or a faster device gives a larger model, as far as the corpus can feed one") {
  CHECK(size_for("10m", large_corpus, laptop) < size_for("1d", large_corpus, laptop));
  CHECK(size_for("10m", large_corpus, laptop) < size_for("10m", large_corpus, gpu));
  CHECK(size_for("1m", small_corpus, laptop) < size_for("1d", small_corpus, laptop));
  CHECK(size_for("1d", small_corpus, gpu) == size_for("30d", small_corpus, gpu));
  CHECK(size_for("1d", small_corpus, gpu) < size_for("1d", large_corpus, gpu));
  CHECK(fitted({}, large_corpus, laptop)->width < fitted({}, large_corpus, gpu)->width);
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
  const model::DropoutRates rates = dropout_at(*plan_new_run(given, small_corpus).settings, 4, 1e5);
  CHECK(rates.residual == 0.125F);
  CHECK(rates.source_embedding == 0.125F);
  CHECK(rates.target_embedding == 0.125F);
  CHECK(rates.decoder_result == 0);
}

TEST_CASE("auto samples its softmax, and a named preset does not") {
  CHECK(plan_new_run({}, large_corpus).settings->samples_softmax());
  CHECK(!plan_new_run(SettingSet(Fields{{"arch", "base"}}), large_corpus).settings->samples_softmax());
  CHECK(!plan_new_run(SettingSet(Fields{{"softmax-share", "1"}}), large_corpus).settings->samples_softmax());
}

TEST_CASE("sizes with no --arch are those of the default model, and only post-norm needs a fixed preset") {
  const SettingSet wide = plan_new_run(SettingSet(Fields{{"width", "256"}}), small_corpus).settings;
  CHECK((wide->arch == Preset::automatic && wide->width == 256));
  const SettingSet post_norm(Fields{{"norm", "post"}});
  CHECK(plan_new_run(post_norm, small_corpus).settings->arch == Preset::tiny);
  CHECK(plan_new_run(post_norm, large_corpus).settings->arch == Preset::base);
}

TEST_CASE("plan: a tensor's rate follows its size, within bounds") {
  const WeightSizes sizes{{{"usual", 0.41}, {"large", 6.4}, {"small", 0.1}, {"zero", 0}, {"huge", 1e6}}, 0.4};
  CHECK(rate_factors_for(sizes, 1) ==
        RateFactors{{"usual", 1}, {"large", 16}, {"small", 0.25}, {"zero", 0.125}, {"huge", 64}});
  CHECK(rate_factors_for(sizes, 0.5).at("large") == 4);
  CHECK(rate_factors_for(sizes, 0).empty());
}

TEST_CASE("the embedding's rate falls with the width, however long the run is") {
  for (const int width : {64, 256, 1024}) {
    for (const char* updates : {"100", "100000"}) {
      const SettingSet settings =
          fitted({{"width", std::to_string(width)}, {"max-updates", updates}}, large_corpus, {});
      CHECK(settings->lr * settings->adam_factor * width == doctest::Approx(1.5).epsilon(0.01));
    }
  }
}

TEST_CASE("a run of few updates has a higher rate") {
  const auto rate_for = [](const char* updates) {
    return fitted({{"width", "128"}, {"batch-tokens", "2048"}, {"max-updates", updates}}, large_corpus, {})->lr;
  };
  CHECK(rate_for("100") == 0.018);
  CHECK(rate_for("5000") == 0.006);
  CHECK(rate_for("50000") == 0.006);
}

TEST_CASE("the embedding decays faster only over many epochs of a small corpus") {
  const auto decay_for = [](const char* epochs, const CorpusSize& corpus) {
    return fitted({{"max-epochs", epochs}}, corpus, {})->embedding_decay;
  };
  CHECK(decay_for("2", small_corpus) == 1);
  CHECK(decay_for("10", small_corpus) > 2);
  CHECK(decay_for("300", small_corpus) == 4);
  CHECK(decay_for("20", large_corpus) == 1);
  CHECK(fitted({{"max-epochs", "50"}, {"weight-decay", "0"}}, small_corpus, {})->embedding_decay <= 4);
}
