#include "base/random.h"
#include "support/helpers.h"
#include "train/balancer.h"
#include "train/config_file.h"
#include "train/divergence.h"
#include "train/placement.h"
#include "train/recipe.h"

using namespace nmt;
using namespace nmt::train;
using doctest::Approx;

TEST_CASE("base's schedule is OpenSeq2Seq's formula") {
  const Schedule schedule =
      parse_settings(settings_for_new_run({{"arch", "base"}, {"max-updates", "9"}}, {1, 1})).schedule;
  for (const double step : {1, 500, 8000, 8001, 300000}) {
    const double expected = 2 / std::sqrt(512) * std::min(step * std::pow(8000, -1.5), 1 / std::sqrt(step));
    CHECK(schedule.rate(static_cast<int64_t>(step), 1e6) / expected == Approx(1).epsilon(1e-3));
  }
}

TEST_CASE("a linear schedule rises to its peak, and would reach 0 just after the last update") {
  const Schedule schedule{"linear", 2, 4};
  CHECK(schedule.rate(1, 11) == 0.5);
  CHECK(schedule.rate(4, 11) == 2);
  CHECK(schedule.rate(8, 11) == 1);
  CHECK(schedule.rate(11, 11) == 0.25);
  CHECK(Schedule{"constant", 2, 0}.rate(1, 11) == 2);
}

TEST_CASE("the nearest limit sets the length of a run") {
  const Moment now{.updates = 100, .seconds = 50, .epochs = 0.5};
  CHECK(expected_updates({.updates = 900, .seconds = 600, .epochs = 4}, now, 1) == 800);
  CHECK(expected_updates({.updates = 900, .seconds = 60}, now, 1) == 120);
  CHECK(expected_updates({.epochs = 3}, {}, 70) == 210);
}

TEST_CASE("a span is updates, time or epochs") {
  CHECK(Span::parse("1000").ends_between({.updates = 999}, {.updates = 1000}));
  CHECK(!Span::parse("1000").ends_between({.updates = 1000}, {.updates = 1999, .seconds = 1e4}));
  CHECK(Span::parse("30m").ends_between({.seconds = 1799}, {.seconds = 1801}));
  CHECK(Span::parse("0.5epochs").ends_between({.epochs = 1.4}, {.epochs = 1.5}));
  CHECK(!Span::parse("0").ends_between({}, {.updates = 5}));
  for (const char* text : {"", "1.5", "epoch", "-1epoch", "3 days"}) CHECK_FAILS_WITH(Span::parse(text), "not a span");
}

TEST_CASE("--scale-lr follows the root of the batch, up to twice the rate") {
  const auto factor = [](const char* batch) {
    return rate_factor(parse_settings({{"arch", "base"}, {"scale-lr", "true"}, {"batch-tokens", batch}}));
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
    CHECK(read_config_file(folder.write("c.toml", config_file_text(fields))) == fields);
  }
}

TEST_CASE("a mistake in a config file is reported with its line") {
  const test::TempFolder folder;
  const auto read = [&](const char* text) { return read_config_file(folder.write("c.toml", text)); };
  CHECK_FAILS_WITH(read("lr = 1\nwidht = 8\n"), "c.toml line 2: widht: no such setting");
  CHECK_FAILS_WITH(read("\n\ndropout = 3\n"), "c.toml line 3: dropout: 3 is out of range");
  CHECK_FAILS_WITH(read("arch = tiny\n"), "c.toml line 1");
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
