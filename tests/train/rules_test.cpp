#include "base/random.h"
#include "support/helpers.h"
#include "train/divergence.h"
#include "train/plan/recipe.h"
#include "train/settings/config_file.h"
#include "train/setup/cores.h"
#include "train/setup/devices.h"
#include "train/update/balancer.h"
#include "train/update/schedule.h"

using namespace nmt;
using namespace nmt::train;
using doctest::Approx;

TEST_CASE("base's schedule is OpenSeq2Seq's formula") {
  const Settings base = *plan_new_run(SettingSet(Fields{{"arch", "base"}, {"max-updates", "9"}}), {1, 1}).settings;
  for (const double step : {1, 500, 8000, 8001, 300000}) {
    const double expected = 2 / std::sqrt(512) * std::min(step * std::pow(8000, -1.5), 1 / std::sqrt(step));
    CHECK(learning_rate(base, static_cast<int64_t>(step), 1e6) / expected == Approx(1).epsilon(1e-3));
  }
}

TEST_CASE("a linear schedule rises to its peak, and would reach 0 just after the last update") {
  const Settings linear{.lr = 2, .schedule = Decay::linear, .warmup = 4};
  CHECK(learning_rate(linear, 1, 11) == 0.5);
  CHECK(learning_rate(linear, 4, 11) == 2);
  CHECK(learning_rate(linear, 8, 11) == 1);
  CHECK(learning_rate(linear, 11, 11) == 0.25);
  CHECK(learning_rate({.lr = 2, .schedule = Decay::constant, .warmup = 0}, 1, 11) == 2);
}

TEST_CASE("the nearest limit sets the length of a run") {
  const Progress now{.updates = 100, .seconds = 50, .epochs = 0.5};
  CHECK(Limits{.updates = 900, .seconds = 600, .epochs = 4}.expected_updates(now, 1) == 800);
  CHECK(Limits{.updates = 900, .seconds = 60}.expected_updates(now, 1) == 120);
  CHECK(Limits{.epochs = 3}.expected_updates({}, 70) == 210);
}

TEST_CASE("the time left is the clock's under a time limit, however fast earlier jobs were") {
  const Progress now{.updates = 100, .seconds = 50, .epochs = 0.5};
  CHECK(Limits{.seconds = 600}.seconds_left(now, 1, 0.1) == 550);
  CHECK(Limits{.updates = 300, .seconds = 600}.seconds_left(now, 1, 0.25) == 50);
  CHECK(Limits{.seconds = 600, .epochs = 1}.seconds_left(now, 1, 2) == 200);
  CHECK(Limits{.updates = 100, .seconds = 600}.seconds_left(now, 1, 2) == 0);
}

TEST_CASE("what the program chose is kept apart from what the user gave, and reads back as it was chosen") {
  for (const std::string& arch : all_names<Preset>()) {
    const SettingSet settings = plan_new_run(SettingSet(Fields{{"arch", arch}, {"lr", "1e-3"}}), {1e4, 1e6}).settings;
    CHECK((settings.is_given(&Settings::lr) && settings->lr == 1e-3));
    CHECK((!settings.is_given(&Settings::width) && settings->width >= 64));
    const SettingSet stored(settings.texts(), settings.chosen_names());
    for (const Flag& flag : all_flags()) {
      INFO(flag.name);
      CHECK(flag.agrees(*stored, *settings));
      CHECK(stored.is_given(flag) == (flag.name == "arch" || flag.name == "lr"));
    }
  }
}

TEST_CASE("an edit to a run's config file shows") {
  const std::string text = config_file_text(SettingSet(Fields{{"lr", "0.5"}}));
  CHECK(is_unedited_config(text));
  for (const std::string& edited : {text + "clip = 1\n", "# mine\n" + text, std::string("lr = 1\n"), std::string()})
    CHECK(!is_unedited_config(edited));
}

TEST_CASE("a span is updates, time or epochs") {
  CHECK(Interval::parse("1000").ends_between({.updates = 999}, {.updates = 1000}));
  CHECK(!Interval::parse("1000").ends_between({.updates = 1000}, {.updates = 1999, .seconds = 1e4}));
  CHECK(Interval::parse("30m").ends_between({.seconds = 1799}, {.seconds = 1801}));
  CHECK(Interval::parse("0.5epochs").ends_between({.epochs = 1.4}, {.epochs = 1.5}));
  CHECK(!Interval::parse("0").ends_between({}, {.updates = 5}));
  for (const char* text : {"", "1.5", "epoch", "-1epoch", "3 days"})
    CHECK_FAILS_WITH(Interval::parse(text), "not a span");
}

TEST_CASE("--scale-lr follows the root of the batch, up to twice the rate") {
  const auto factor = [](const char* batch) {
    return rate_factor(*SettingSet(Fields{{"arch", "base"}, {"scale-lr", "true"}, {"batch-tokens", batch}}));
  };
  CHECK(factor("6250") == 0.5);
  CHECK(factor("56250") == 1.5);
  CHECK(factor("400000") == 2);
}

TEST_CASE("any path comes back from a config file as it went in") {
  const test::TempFolder folder;
  Random random(1);
  const std::vector<std::string> parts{"a", " ", "\"", "\\", "#", ",", "'", "]", "=", "\t", "é", "7", "$(x)"};
  for (int round = 0; round < 30; ++round) {
    std::string path;
    for (uint64_t length = 1 + random.below(6); length > 0; --length) path += parts[random.below(parts.size())];
    const Fields fields{{"data", path + "\nb:0.5"},
                        {"model", path},
                        {"lr", "0.0005"},
                        {"no-shuffle", "true"},
                        {"save-every", "1epoch"}};
    CHECK(read_config_file(folder.write("c.toml", config_file_text(SettingSet(fields)))).texts() == fields);
  }
}

TEST_CASE("a mistake in a config file is reported with its line") {
  const test::TempFolder folder;
  const auto read = [&](const char* text) { return read_config_file(folder.write("c.toml", text)).texts(); };
  CHECK_FAILS_WITH(read("lr = 1\nwidht = 8\n"), "c.toml line 2: widht: no such setting");
  CHECK_FAILS_WITH(read("\n\ndropout = 3\n"), "c.toml line 3: dropout: 3 is out of range");
  CHECK_FAILS_WITH(read("arch = tiny\n"), "c.toml line 1");
  std::string deep = "lr = 1\na";
  for (int part = 0; part < 50000; ++part) deep += ".a";
  CHECK_FAILS_WITH(read((deep + " = 1\n").c_str()), "c.toml line 2: a config file may hold at most");
  CHECK_FAILS_WITH(read("format-version = 2\n"), "upgrade");
  CHECK(read("\xEF\xBB\xBF"
             "batch_tokens = 64\r\n") == Fields{{"batch-tokens", "64"}});
}

TEST_CASE("a host's cores are shared among the ranks that may use them") {
  CHECK(fair_threads({{0, 1, 2, 3}}, 0) == 4);
  CHECK(fair_threads({{0, 1, 2, 3, 4, 5}, {0, 1, 2, 3, 4, 5}, {0, 1, 2, 3, 4, 5}}, 2) == 2);
  CHECK(fair_threads({{0, 1, 2}, {3}}, 0) == 3);
  CHECK(fair_threads({{0}, {0}, {0}}, 1) == 1);
}

TEST_CASE("hardware threads are counted by their cores and NUMA nodes") {
  // As Linux numbers them: first one thread of each of the 8 cores, and then the other.
  setenv("HWLOC_SYNTHETIC", "package:2 [numa] core:4 pu:2(indexes=0,8,1,9,2,10,3,11,4,12,5,13,6,14,7,15)", 1);
  const CoreMap map = CoreMap::of_this_host();
  unsetenv("HWLOC_SYNTHETIC");
  CHECK(map.cores_of({0, 1, 8, 9, 15}) == std::vector{0, 1, 7});
  CHECK(map.count_nodes({0, 3, 8, 11}) == 1);
  CHECK(map.count_nodes({3, 12}) == 2);
  CHECK(CoreMap().cores_of({0, 8}) == std::vector{0, 8});
}

TEST_CASE("auto trains in int8 where that is fastest, and a resumed run keeps its own type") {
  using device::Precision;
  using Processor = device::Processor;
  const Processor portable, avx2{true}, vnni{true, true, true}, bf16{true, true, true, true},
      amx{true, true, true, true, true};
  const auto first_of = [](const std::vector<Processor>& all, std::string_view earlier = "") {
    return automatic_precision(all, 0, earlier, /*is_imported=*/false);
  };
  CHECK(first_of({vnni}) == Precision::int8);
  CHECK(first_of({bf16, bf16}) == Precision::int8);
  CHECK(first_of({bf16, avx2}) == Precision::int8);
  CHECK(!first_of({amx}));
  CHECK(first_of({avx2, vnni}) == Precision::int8);
  CHECK(!first_of({{true, true}, vnni}));
  CHECK(!first_of({portable}));
  for (const char* earlier : {"", "int8", "bf16"})
    CHECK(automatic_precision({&avx2, 1}, 0, earlier, /*is_imported=*/true) == Precision::int16);
  CHECK(automatic_precision({&vnni, 1}, 0, "", /*is_imported=*/true) == Precision::int8);
  CHECK(first_of({avx2}, "int16") == Precision::int16);
  CHECK(first_of({avx2}, "int8") == Precision::int8);
  CHECK(first_of({vnni}, "int16") == Precision::int16);
  CHECK(first_of({bf16}, "bf16") == Precision::bf16);
  CHECK(first_of({bf16, vnni}, "bf16") == Precision::int8);
  CHECK(!first_of({portable}, "int8"));
}

TEST_CASE("only a run that names fp32 sends it between hosts") {
  using comm::Wire;
  const auto wires = [](std::optional<device::Precision> precision, std::optional<Wire> wire, DType type, int hosts) {
    Settings settings;
    settings.precision = precision;
    settings.wire = wire;
    const comm::Wires chosen = choose_wires(settings, type, hosts);
    return std::pair(chosen.gradients, chosen.weights);
  };
  CHECK((wires({}, {}, DType::f32, 2) == std::pair(Wire::bf16, Wire::bf16)));
  CHECK((wires(device::Precision::int16, {}, DType::f32, 2) == std::pair(Wire::bf16, Wire::bf16)));
  CHECK((wires({}, {}, DType::f16, 2) == std::pair(Wire::fp16, Wire::fp16)));
  CHECK((wires({}, {}, DType::f32, 1) == std::pair(Wire::fp32, Wire::fp32)));
  CHECK((wires(device::Precision::fp32, {}, DType::f32, 2) == std::pair(Wire::fp32, Wire::fp32)));
  CHECK((wires(device::Precision::fp32, Wire::bf16, DType::f32, 2) == std::pair(Wire::bf16, Wire::fp32)));
  CHECK((wires({}, Wire::fp32, DType::bf16, 2) == std::pair(Wire::fp32, Wire::bf16)));
  CHECK((wires({}, Wire::int8, DType::bf16, 1) == std::pair(Wire::int8, Wire::int8)));
}

TEST_CASE("balancing converges on ranks that finish together") {
  const std::array<double, 3> true_speeds{2, 1, 1};
  Balancer balancer(3);
  std::array<RankReport, 3> reports{};
  for (int update = 0; update < 30; ++update) {
    const std::span<const double> speeds = balancer.speeds();
    for (int rank = 0; rank < 3; ++rank) {
      Effort& effort = reports[rank].host.effort;
      effort.cost = 100 * speeds[rank] / (speeds[0] + speeds[1] + speeds[2]);
      effort.compute = 3 + effort.cost / true_speeds[rank];
    }
    balancer.observe(reports);
  }
  CHECK(reports[0].host.effort.compute == Approx(reports[1].host.effort.compute).epsilon(0.01));
}

TEST_CASE("a few bad updates are borne, but a run of them or a collapsed scale is not") {
  const model::ModelConfig config{.vocabulary = 8000, .width = 128};
  RunState state;
  for (int update = 0; update < 40; ++update) watch_for_divergence(state, update % 4 == 3 ? 9 : NAN, config);
  CHECK_FAILS_WITH(for (int update = 0; update < 8; ++update) watch_for_divergence(state, 1e9, config), "diverged");
  RunState scaled{.step = {.loss_scale = 5e-5F, .skip = 1}, .loss_scaled = true};
  CHECK_FAILS_WITH(watch_for_divergence(scaled, 9, config), "loss scale has collapsed");
}
