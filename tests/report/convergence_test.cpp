#include <cmath>
#include <nlohmann/json.hpp>

#include "report/questions.h"
#include "support/helpers.h"

using namespace nmt;
using namespace nmt::report;

namespace {

// 1,200 updates, with validations at even intervals. The rate rises for a fifth, and then falls to `last_rate`.
History decayed_run(const std::vector<double>& losses, double epochs, double last_rate = 0) {
  History run{.jobs = {{}}};
  for (int update = 10; update <= 1200; update += 10) {
    const double rate = update < 240 ? update / 240.0 : 1 + (last_rate - 1) * (update - 240) / 960;
    run.train.push_back({.update = 1.0 * update, .epoch = epochs * update / 1200, .rate = rate});
  }
  for (const double loss : losses)
    run.valid.push_back({1200.0 * (1 + std::ssize(run.valid)) / std::ssize(losses), loss, unknown, loss});
  return run;
}

// loss = 2 + learning / sqrt(share of the sum of the rates) + noise * rate.
std::vector<double> ideal_losses(double learning, double noise) {
  std::vector<double> losses{9, 7};
  for (int step = 3; step <= 12; ++step) {
    const double left = 1 - step / 12.0;
    losses.push_back(2 + learning / std::sqrt(1 - left * left / 0.8) + noise * left / 0.8);
  }
  return losses;
}

std::string verdict_on(const History& run) { return answer_convergence(run).verdict; }

}  // namespace

TEST_CASE("decay: the last fall of the loss does not decide, be it large or small") {
  const Answer noisy = answer_convergence(decayed_run(ideal_losses(0.05, 0.5), 30));
  const auto figures = nlohmann::json::parse(telemetry::json_text(noisy.figures));
  CHECK(noisy.verdict == "converged");
  CHECK(noisy.caveat.empty());
  CHECK(figures["gain_from_decay"].get<double>() == doctest::Approx(0.5 * 0.25 / 0.8));
  CHECK(figures["doubling_gain"].get<double>() == doctest::Approx(0.05 - 0.05 / std::sqrt(2)));
  // This falls by only 0.017 in the last quarter.
  CHECK(verdict_on(decayed_run(ideal_losses(0.4, 0), 30)) == "undertrained");
  CHECK(verdict_on(decayed_run(ideal_losses(0.4, 0.5), 30)) == "undertrained");
}

TEST_CASE("decay: it explains no fall under a steady rate, in the first epochs, or of a model that learns late") {
  CHECK(verdict_on(decayed_run(ideal_losses(0.05, 0.5), 30, 1)) == "undertrained");
  CHECK(verdict_on(decayed_run(ideal_losses(0.05, 0.5), 0.5)) == "undertrained");
  CHECK(verdict_on(decayed_run({5, 4.9, 4.8, 4.6, 4.2, 3.6, 3, 2.6}, 30)) == "undertrained");
  CHECK(verdict_on(decayed_run({5, 4, 2, 0.3, 0.1, 0.1, 0.1, 0.1}, 30)) == "converged");
}

// Of one-layer models on small tasks. Each was trained again for twice as long, which lowered the best loss by `gain`.
TEST_CASE("decay: real curves get the verdict that a longer run bore out") {
  struct Measured {
    double gain, epochs;
    std::vector<double> losses;
  };
  const std::vector<Measured> runs{
      // With Muon.
      {0.009, 4.3, {2.228, .971, .796, .733, .723, .719, .702, .677, .686, .688, .651, .657}},
      {0.011, 8.6, {1.698, .768, .747, .703, .709, .685, .672, .665, .645, .647, .642, .644}},
      {-0.001, 17, {.863, .727, .700, .688, .689, .677, .678, .654, .657, .638, .631, .635}},
      {0.026, 2.1, {2.481, 1.917, .971, .862, .817, .748, .718, .706, .698, .690, .681, .677}},
      {0.134, 2.4, {3.938, 2.831, 2.557, 2.406, 2.290, 2.238, 2.145, 2.067, 2.026, 1.960, 1.918, 1.894}},
      {0.181, 15, {4.731, 4.352, 3.932, 3.620, 3.488, 3.378, 3.310, 3.279, 3.232, 3.210, 3.187, 3.187}},
      // With AdamW.
      {0.036, 4.3, {1.955, 1.028, .873, .789, .771, .762, .736, .707, .711, .708, .692, .691}}};
  for (const Measured& run : runs) {
    CAPTURE(run.gain);
    CHECK(verdict_on(decayed_run(run.losses, run.epochs)) == (run.gain > 0.02 ? "undertrained" : "converged"));
  }
}

TEST_CASE("scores that were measured in another way than the last are not compared with it") {
  const test::TempFolder folder;
  const std::string log = R"({"event":"valid","update":1,"set":"a","nll":1,"bleu":50,"pairs":5,"set_pairs":90}
{"event":"valid","update":2,"set":"a","nll":3,"bleu":40}
{"event":"valid","update":3,"set":"a","nll":2,"bleu":9,"pairs":90,"set_pairs":90,"bleu_pairs":20,"bleu_beam":1,"bleu_tokenize":"zh"}
)";
  const Answer answer = answer_convergence(read_history(folder.write("log.jsonl", log)));
  const auto figures = nlohmann::json::parse(telemetry::json_text(answer.figures));
  CHECK(figures["validations"] == 2);
  CHECK(figures["best_update"] == 3);
  CHECK(answer.text.ends_with("BLEU is 9.0 (greedy, 20 of 90 pairs, tok:zh)."));
}
