#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/random.h"
#include "report/plot.h"
#include "report/render.h"
#include "report/step_model.h"
#include "support/helpers.h"

using namespace nmt;
using namespace nmt::report;

namespace {

// 100 updates of 1,000 tokens, with a host for each rank.
History timed_run(const std::vector<RankTime>& ranks) {
  JobHistory job{.precision = "fp32", .wire = "bf16", .parameters = 1e6, .trained_parameters = 1e6};
  job.timing = {.updates = 100, .tokens = 1e5, .seconds = ranks.front().seconds(), .ranks = ranks};
  for (size_t rank = 0; rank < ranks.size(); ++rank) job.ranks.push_back({fmt::format("host{}", rank), "CPU"});
  return {.jobs = {job}};
}

std::string limit_of(const std::vector<RankTime>& ranks) { return find_bottleneck(timed_run(ranks)).verdict; }

// Of validation and training loss, every 100 updates.
std::string state_of(const std::vector<std::pair<double, double>>& losses) {
  History run{.jobs = {{}}};
  for (const auto& [valid, train] : losses)
    run.valid.push_back({100.0 * (1 + std::ssize(run.valid)), valid, unknown, train});
  return answer_convergence(run).verdict;
}

}  // namespace

TEST_CASE("the bottleneck is the largest loss of time, and one rank's pause is not blamed on stragglers") {
  CHECK(limit_of({{.compute = 90, .network = 10}, {.compute = 85, .network = 10, .waiting = 5}}) == "compute");
  CHECK(limit_of({{.compute = 50, .network = 50}, {.compute = 45, .network = 50, .waiting = 5}}) == "network");
  CHECK(limit_of({{.compute = 100}, {.compute = 65, .waiting = 35}}) == "stragglers");
  CHECK(limit_of({{.compute = 70, .waiting = 30}, {.compute = 70, .waiting = 30}}) == "stragglers");
  const RankTime waits{.compute = 60, .waiting = 40};
  CHECK(limit_of({{.compute = 60, .saving = 40}, waits, waits}) == "checkpoints");
  CHECK(limit_of({waits, {.compute = 60, .data = 40}, waits}) == "data");
  CHECK(limit_of({{}}) == "unknown");
}

TEST_CASE("threads that seldom had a core are pointed out") {
  for (const double cpu : {190, 90}) {
    History run = timed_run({{.compute = 100, .cpu = cpu}});
    run.jobs[0].ranks[0].threads = 2;
    CHECK((answer_utilization(run).advice.find("only 45%") != std::string::npos) == (cpu == 90));
    CHECK(answer_utilization(run).advice.empty() == (cpu == 190));
  }
}

TEST_CASE("the verdict follows the curves, and is withheld where they are short or unsteady") {
  CHECK(state_of({{5, 5}, {4, 4}, {3.5, 3.4}, {3.2, 3}}) == "undertrained");
  CHECK(state_of({{5, 5}, {3.1, 2.5}, {3, 2.2}, {2.995, 2}}) == "converged");
  CHECK(state_of({{5, 5}, {3, 2.5}, {3.1, 2}, {3.3, 1}}) == "overfitted");
  CHECK(state_of({{5, 5}, {3, 2.5}, {3.1, 2.6}, {3.3, 2.8}}) == "unknown");
  CHECK(state_of({{3, 3}, {3, 3}}) == "unknown");
  CHECK(state_of({}) == "unknown");
}

TEST_CASE("a predicted step adds the bytes over the link's speed, less what the passes hide") {
  History run = timed_run({{.compute = 100}, {.compute = 100}});
  run.jobs[0].weights_wire = "fp32";
  const StepModel hiding(run.jobs[0]);
  run.jobs[0].settings["no-overlap"] = "true";
  const StepModel plain(run.jobs[0]);
  // Each of two hosts sends half of a 2 MB gradient and half of 4 MB of weights: 24 Mbit. Of four, three quarters.
  const ClusterShape two{2, 2, 1000};
  const Network slow{24e6, 0};
  CHECK(plain.step_seconds(two, slow) == doctest::Approx(1 + 1 / 0.95));
  CHECK(plain.step_seconds({4, 4, 1000}, slow) == doctest::Approx(0.5 + 1.5 / 0.95));
  CHECK(plain.step_seconds({4, 2, 1000}, slow) == doctest::Approx(0.5 + 1 / 0.95));
  CHECK(plain.step_seconds({1, 1, 3000}, slow) == doctest::Approx(6));
  CHECK(plain.step_seconds(two, {24e6, 0.1}) == doctest::Approx(1 + 1 / 0.95 + 0.15));
  CHECK(plain.link_bits_for(two, 0, 1 + 1 / 0.95) == doctest::Approx(24e6));
  CHECK(hiding.step_seconds(two, slow) < 1.6);
  CHECK(hiding.step_seconds(two, slow) > 1 / 0.95);
  CHECK(hiding.step_seconds(two, {1e13, 0}) == doctest::Approx(1).epsilon(0.01));
}

TEST_CASE("with local steps a slow link lengthens the step, or under a limit of time the cycle") {
  History run = timed_run({{.compute = 100}, {.compute = 100}});
  run.jobs[0].local_steps = 4;
  const StepModel waiting(run.jobs[0]);
  run.jobs[0].settings["max-time"] = "1h";
  const StepModel timed(run.jobs[0]);
  // A million parameters in 17/64 byte each are 265,625 bytes, which take 10 s on this link.
  const ClusterShape two{2, 2, 1000};
  const Network slow{212'500 / 0.95, 0}, fast{1e9, 0};
  CHECK(waiting.step_seconds(two, fast) == doctest::Approx(1));
  CHECK(waiting.step_seconds(two, slow) == doctest::Approx(2.5));
  CHECK(waiting.host_bytes(two, slow) == doctest::Approx(265'625 / 4.0));
  CHECK(waiting.host_bytes({4, 4, 1000}, slow) == doctest::Approx(1.5 * 265'625 / 4));
  CHECK(timed.step_seconds(two, slow) == doctest::Approx(1));
  CHECK(timed.cycle_updates(two, fast) == 4);
  CHECK(timed.cycle_updates(two, slow) == doctest::Approx(10));
  CHECK(timed.host_bytes(two, slow) == doctest::Approx(26'562.5));
  CHECK(timed.cycle_updates({2, 1, 1000}, slow) == 0);
}

TEST_CASE("--local-steps auto is advised for a slow link, and predicted to hide it") {
  History run = timed_run({{.compute = 100, .network = 900}, {.compute = 100, .network = 900}});
  CHECK(find_bottleneck(run).advice.ends_with("use --local-steps auto."));
  const StepModel model(run.jobs[0]);
  const ClusterShape two{2, 2, 1000};
  const Network slow{1e6, 0.05}, fast{1e11, 0};
  CHECK(model.step_seconds(two, slow) > 20);
  CHECK(model.planned_for(two, slow).step_seconds(two, slow) == doctest::Approx(1));
  CHECK(model.planned_for(two, fast).cycle_updates(two, fast) == 0);
  run.jobs[0].settings["local-steps"] = "auto";
  run.jobs[0].local_steps = 8;
  CHECK(find_bottleneck(run).advice.find("--max-time") != std::string::npos);
}

TEST_CASE("local steps are read from logs old and new, and a new plan is no end") {
  const test::TempFolder folder;
  const History run = read_history(folder.write("log.jsonl", R"({"event":"start","settings":{"local-steps":"20"}}
{"event":"start","local_steps":12,"link_bytes_per_second":250000,"settings":{"local-steps":"auto"}}
{"event":"start","local_steps":0,"link_bytes_per_second":null,"settings":{"local-steps":"auto"}}
{"event":"end","reason":"replan"}
)"));
  REQUIRE(run.jobs.size() == 3);
  CHECK(run.jobs[0].local_steps == 20);
  CHECK(run.jobs[1].local_steps == 12);
  CHECK(run.jobs[1].link_bytes_per_second == 250'000);
  CHECK(run.jobs[2].local_steps == 0);
  CHECK(answer_time(run).verdict == "interrupted");
}

TEST_CASE("a larger batch pays when the noise scale is surely above the batch") {
  const auto answer = [](double variance, double deviation) {
    History run = timed_run({{.compute = 1}});
    run.noise = {{100, 17, variance, 2, deviation}};
    return answer_batch_size(run);
  };
  CHECK(answer(2e4, 0.4).verdict == "yes");
  CHECK(nlohmann::json::parse(telemetry::json_text(answer(2e4, 0.4).figures))["noise_scale"] == 1e4);
  CHECK(answer(200, 0.04).verdict == "no");
  CHECK(answer(2100, 1).verdict == "unknown");
}

TEST_CASE("thinning a curve keeps its course") {
  std::vector<PlotPoint> line{{0, unknown}};
  for (int i = 0; i < 1000; ++i) line.push_back({static_cast<double>(i), 2.0 * i});
  const std::vector<PlotPoint> thin = thin_out(line, 10);
  REQUIRE(thin.size() == 10);
  CHECK(thin.back().x == doctest::Approx(949.5));
  CHECK(thin.back().y == doctest::Approx(1899));
}

TEST_CASE("a log with any values in its fields gives valid JSON and a small page without its markup") {
  const std::string rank =
      R"({"compute_seconds":@,"communication_seconds":@,"waiting_seconds":@,"data_seconds":@,"flops":@})";
  const std::string start =
      R"({"event":"start","parameters":@,"vocabulary":@,"wire":@,"ranks":[{"host":@,"device":@,"peak_flops":@},@],)"
      R"("data":[{"path":@,"pairs":@,"repeats":@}],"local_steps":@,"link_bytes_per_second":@,)"
      R"("settings":{"lr":@,"schedule":@,"max-time":@,"max-updates":@,"micro-tokens":@}})";
  const std::string train =
      R"({"event":"train","update":#,"updates":@,"epoch":@,"nll":@,"lr":@,"tokens":@,"seconds":@,"step_seconds":[@,@],)"
      R"("noise_samples":@,"noise_variance":@,"noise_signal":@,"ranks":[)";
  const std::vector<std::string> records{
      start, train + rank + "," + rank + "]}",
      (R"({"event":"valid","update":#,"set":"a","nll":@,"bleu":@,"train_nll":@,"pairs":@,"set_pairs":@,"bleu_pairs":@,)"
       R"("bleu_beam":@,"bleu_tokenize":@,"samples":[{"source":@,"reference":@,"translation":@},@]})"),
      R"({"event":"trace","first_update":@,"last_update":@,"ops":[{"name":@,"calls":@,"seconds":@,"flops":@}]})",
      R"({"event":"end","reason":"limit","run_seconds":@})"};
  const std::vector<std::string> values{"0",    "1",      "7",    "0.25", "900",   "-3",
                                        "1e99", "1e-300", "null", "[]",   "\"0\"", "\"<img>\""};
  const test::TempFolder folder;
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    std::string log;
    for (uint64_t line = 0, count = 1 + random.below(14); line < count; ++line) {
      for (const char byte :
           records[line == 0 ? round % 2 : random.below(round % 3 == 0 ? 5 : 2) + (round % 3 != 0)] + "\n")
        log += byte == '@'   ? values[random.below(round % 5 == 0 ? 5 : values.size())]
               : byte == '#' ? std::to_string(line)
                             : std::string(1, byte);
    }
    CAPTURE(log);
    const Report report = make_report(read_history(folder.write("log.jsonl", log)), {});
    REQUIRE(nlohmann::json::accept(render_json({&report, 1})));
    const std::string page = render_page({&report, 1});
    REQUIRE(page.size() < 50'000);
    REQUIRE(page.find("<img") == std::string::npos);
    REQUIRE(render_text({&report, 1}, false).find("nan") == std::string::npos);
  }
}
