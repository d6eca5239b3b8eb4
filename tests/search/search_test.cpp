#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>

#include "search/loops.h"
#include "search/scheduler.h"
#include "support/model_rig.h"

using namespace nmt;
using namespace nmt::search;
using namespace nmt::test;

namespace {

constexpr int32_t words = 23, first_word = 4;

// A model whose next token depends on the last alone, by a table that the tests can read too.
class Bigram : public model::Model {
 public:
  // The logits have a stride, as on a GPU.
  explicit Bigram(uint64_t seed) : model::Model({.vocabulary = words, .max_length = 24}, {}), logits_(words * stride) {
    Random random(seed);
    for (float& logit : logits_) logit = static_cast<float>(random.uniform(-3, 3));
    for (int32_t last = 0; last < words; ++last) logits_[last * stride + model::end_of_sentence] = 2.5F;
  }

  // Makes these the only likely tokens after `last`, with these probabilities.
  void set_after(int32_t last, const std::vector<std::pair<int32_t, double>>& next) {
    std::fill_n(&logits_[last * stride], stride, -30.0F);
    for (const auto& [id, probability] : next) logits_[last * stride + id] = static_cast<float>(std::log(probability));
  }

  double probability(int32_t last, int32_t next) const {
    double total = 0;
    for (int32_t id = 0; id < words; ++id) total += std::exp(logits_[last * stride + id]);
    return std::exp(logits_[last * stride + next]) / total;
  }

  void place(device::Device& /*device*/) override {}
  void compute_loss(const model::Pass& pass, const model::PackedBatch& batch,
                    const model::Objective& objective) override {
    const Tensor table = pass.arena.take(DType::f32, words, stride);
    const Tensor logits = pass.arena.take(DType::f32, batch.labels.rows, stride);
    pass.device.upload(table, logits_.data());
    pass.run(device::Copy{.out = logits, .in = table, .in_rows = batch.target.ids});
    pass.run(device::CrossEntropy{.logits = logits.col_range(0, words),
                                  .targets = batch.labels,
                                  .totals = objective.totals,
                                  .row_nll = objective.token_nll});
  }
  std::unique_ptr<model::Decoding> start_decoding() override { return std::make_unique<Steps>(logits_); }

 private:
  static constexpr int64_t stride = 24;

  struct Steps : model::Decoding {
    explicit Steps(std::span<const float> all) : table(all) {}
    void add(const model::Pass& /*pass*/, const model::Tokens& /*source*/) override {}
    Tensor step(const model::Pass& pass, const model::Frontier& frontier) override {
      std::vector<float> rows;
      for (const int32_t last : frontier.tokens)
        rows.insert(rows.end(), &table[last * stride], &table[last * stride] + stride);
      const Tensor logits = pass.arena.take(DType::f32, std::ssize(frontier.tokens), stride);
      pass.device.upload(logits, rows.data());
      return logits.col_range(0, words);
    }
    std::span<const float> table;
  };

  std::vector<float> logits_;
};

using Network = Ensemble::Network;

Network network_of(const Bigram& model) {
  return {[&model] { return std::make_unique<Bigram>(model); }, nullptr};
}

Network network_of(ModelRig& rig) {
  return {[&rig] { return model::make_model(rig.model->config()); }, rig.pass().weights};
}

std::vector<Job> jobs_of(std::span<const model::Example> examples, const SearchOptions& options) {
  std::vector<Job> jobs;
  for (const model::Example& example : examples) jobs.push_back({example, options});
  return jobs;
}

std::vector<Hypotheses> run_jobs(const std::vector<Network>& networks, std::span<const Job> jobs,
                                 double memory_share = 0.5) {
  const Ensemble ensemble{&test_device(), networks, {first_word, std::vector<bool>(words)}};
  return Scheduler(ensemble, 1, memory_share).run(jobs);
}

std::vector<Hypotheses> run_with(const std::vector<Network>& networks, std::span<const model::Example> examples,
                                 const SearchOptions& options) {
  return run_jobs(networks, jobs_of(examples, options));
}

// The log-probability of a whole output, from the training pass, which shares no code with the cache or the search.
double forced_log_prob(ModelRig& rig, const model::Example& example) {
  const model::Pass pass = rig.pass();
  const device::Arena::Scope scope(pass.arena);
  const device::DeviceBuffer totals = test_device().zeros(DType::f32, 1, 2);
  rig.model->compute_loss(pass, model::BatchPacker(rig.model->config()).pack(test_device(), pass.arena, {&example, 1}),
                          {.totals = totals});
  std::array<float, 2> sums{};
  test_device().download_now(sums.data(), totals);
  return -sums[1];
}

std::vector<model::Example> keyed_copies(const Ids& source, size_t count) {
  std::vector<model::Example> examples;
  for (uint64_t key = 0; key < count; ++key) examples.push_back({source, {}, key});
  return examples;
}

// That each count is within five standard deviations of its share of the weights.
void check_shares(const std::vector<double>& counts, const std::vector<double>& weights) {
  double draws = 0, total = 0;
  for (size_t i = 0; i < counts.size(); ++i) {
    draws += counts[i];
    total += weights[i];
  }
  for (size_t i = 0; i < counts.size(); ++i) {
    const double expected = draws * weights[i] / total;
    CHECK(std::abs(counts[i] - expected) <= 5 * std::sqrt(expected) + (expected > 0 ? 1 : 0));
  }
}

}  // namespace

TEST_CASE("search: a pair's score in a batch is its loss in a training pass of its own") {
  ModelRig rig(small_config(false));
  const RandomExamples random(words, {{3, 5}, {6, 1}, {2, 0}, {0, 9}});
  const auto results = run_with({network_of(rig)}, random.examples, {.method = Method::score, .length_penalty = 0});
  for (size_t i = 0; i < results.size(); ++i)
    CHECK(results[i][0].score == doctest::Approx(forced_log_prob(rig, random.examples[i])).epsilon(1e-4));
}

TEST_CASE("search: each hypothesis has the score that the training pass gives it, under both length norms") {
  const RandomExamples random(words, {{3, 0}, {1, 0}, {6, 0}, {2, 0}});
  for (const model::ModelConfig& config : small_configs()) {
    const bool variant = config.norm == model::NormPlace::pre;
    ModelRig rig(config);
    const auto results =
        run_with({network_of(rig)}, random.examples, {.beam = 3, .gnmt_norm = variant, .length_penalty = 0.6});
    for (size_t i = 0; i < results.size(); ++i) {
      REQUIRE(results[i].size() == 3);
      CHECK(results[i][0].score >= results[i][2].score);
      CHECK(results[i][0].ids != results[i][1].ids);
      for (const Hypothesis& hypothesis : results[i]) {
        const auto length = static_cast<double>(hypothesis.ids.size() + 1);
        const double norm = std::pow(variant ? (5 + length) / 6 : length, 0.6);
        const double forced = forced_log_prob(rig, {random.examples[i].source, hypothesis.ids});
        CHECK(hypothesis.score == doctest::Approx(forced / norm).epsilon(1e-4));
        REQUIRE(!hypothesis.ids.empty());
        CHECK(std::ranges::min(hypothesis.ids) >= first_word);
      }
    }
  }
}

TEST_CASE("search: a sentence gets the same translation alone as in a batch, whose other jobs have other options") {
  ModelRig rig(small_config(true));
  const RandomExamples random(words, {{1, 0}, {9, 0}, {4, 0}, {2, 0}});
  std::vector<Job> jobs = jobs_of(random.examples, {});
  jobs[1].options.prunes = true, jobs[2].options.length_penalty = 0, jobs[3].options.beam = 2;
  const auto together = run_jobs({network_of(rig)}, jobs);
  for (size_t i = 0; i < jobs.size(); ++i)
    CHECK(run_jobs({network_of(rig)}, {&jobs[i], 1})[0][0].ids == together[i][0].ids);
}

TEST_CASE("search: sentences that join a batch under way get what they get alone, in every kind of model") {
  const RandomExamples random(words, {{9, 0}, {1, 0}, {4, 0}, {2, 0}, {7, 0}, {1, 0}, {3, 0}, {5, 0}, {2, 0}});
  for (const model::ModelConfig& config : small_configs()) {
    ModelRig rig(config);
    for (const Method method : {Method::beam, Method::sample}) {
      const SearchOptions options{.method = method, .beam = 2, .length_ratio = 1, .batch_tokens = 16};
      const auto together = run_with({network_of(rig)}, random.examples, options);
      for (size_t i = 0; i < together.size(); i += 2) {
        const Hypothesis alone = run_with({network_of(rig)}, {&random.examples[i], 1}, options)[0][0];
        CHECK(together[i][0].ids == alone.ids);
        CHECK(together[i][0].score == doctest::Approx(alone.score).epsilon(1e-4));
      }
    }
  }
}

// The long call's progress is read by the short one's thread, once that has its answer.
TEST_CASE("search: a short call is answered while a long one is under way") {
  const Bigram model(1);
  const Ensemble ensemble{&test_device(), {network_of(model)}, {first_word, std::vector<bool>(words)}};
  Scheduler scheduler(ensemble, 1);
  const RandomExamples random(words, std::vector<std::pair<int, int>>(20'000, {12, 0}));
  const std::vector<Job> jobs = jobs_of(random.examples, {.batch_tokens = 64});
  std::atomic<double> share = -1;
  const std::jthread long_caller([&](const std::stop_token& stop) {
    CHECK_THROWS(scheduler.run(jobs, stop, [&](double done) { share = done, share.notify_one(); }));
  });
  share.wait(-1);
  CHECK(!scheduler.run({jobs.data(), 1})[0][0].ids.empty());
  CHECK(share < 0.5);
}

TEST_CASE("search: every method scores an ensemble by the mean of its probabilities") {
  Bigram one(1), other(2);
  const std::vector<Network> members{network_of(one), network_of(other)};
  const auto check_score = [&](const Hypothesis& hypothesis) {
    double sum = 0;
    for (size_t i = 0; i <= hypothesis.ids.size(); ++i) {
      const int32_t last = i == 0 ? model::end_of_sentence : hypothesis.ids[i - 1];
      const int32_t next = i == hypothesis.ids.size() ? model::end_of_sentence : hypothesis.ids[i];
      sum += std::log((one.probability(last, next) + other.probability(last, next)) / 2);
    }
    CHECK(hypothesis.score == doctest::Approx(sum / static_cast<double>(hypothesis.ids.size() + 1)).epsilon(1e-4));
  };
  const RandomExamples random(words, {{3, 5}, {6, 1}, {2, 3}});
  for (const auto& results : {run_with(members, random.examples, {.beam = 3}),
                              run_with(members, random.examples, {.method = Method::sample, .temperature = 2}),
                              run_with(members, random.examples, {.method = Method::sample, .top_k = 5}),
                              run_with(members, random.examples, {.method = Method::score})}) {
    for (const Hypotheses& hypotheses : results) {
      REQUIRE(!hypotheses.empty());
      for (const Hypothesis& hypothesis : hypotheses) check_score(hypothesis);
    }
  }
}

TEST_CASE("search: an ensemble of unlike models finds what its scorer confirms, and one of copies changes nothing") {
  ModelRig rig(small_config(true)), copy(small_config(true));
  Bigram bigram(3);
  const Network first = network_of(rig), second = network_of(copy);
  const RandomExamples random(words, {{2, 0}, {1, 0}});
  const auto alone = run_with({first}, random.examples, {.beam = 2});
  const auto doubled = run_with({first, second}, random.examples, {.beam = 2});
  const auto mixed = run_with({network_of(bigram), first}, random.examples, {.beam = 2});
  for (size_t i = 0; i < alone.size(); ++i) {
    CHECK(doubled[i][0].ids == alone[i][0].ids);
    const model::Example pair{random.examples[i].source, mixed[i][0].ids};
    const auto scored = run_with({first, network_of(bigram)}, {&pair, 1}, {.method = Method::score});
    CHECK(scored[0][0].score == doctest::Approx(mixed[i][0].score).epsilon(1e-4));
  }
}

TEST_CASE("sampling: first tokens follow the probabilities, as top-k and the temperature shape them") {
  Bigram model(4);
  const Ids source{4};
  for (const auto& [top_k, temperature] : std::vector<std::pair<int, double>>{{0, 1}, {0, 2.5}, {3, 0.5}, {99, 1}}) {
    std::vector<double> counts(words), weights(words);
    for (int32_t id = first_word; id < words; ++id) {
      int better = 0;
      for (int32_t rival = first_word; rival < words; ++rival)
        better +=
            model.probability(model::end_of_sentence, rival) > model.probability(model::end_of_sentence, id) ? 1 : 0;
      if (top_k == 0 || better < top_k)
        weights[id] = std::pow(model.probability(model::end_of_sentence, id), 1 / temperature);
    }
    for (const Hypotheses& sample : run_with({network_of(model)}, keyed_copies(source, 1000),
                                             {.method = Method::sample, .top_k = top_k, .temperature = temperature})) {
      ++counts[sample[0].ids.at(0)];
    }
    check_shares(counts, weights);
  }
}

TEST_CASE("sampling: the key alone decides a sample, and top-k 1 is greedy") {
  ModelRig rig(small_config(true));
  const std::vector<Network> members{network_of(rig)};
  const Ids source{7, 9};
  const std::vector<model::Example> examples = keyed_copies(source, 3);
  const auto together = run_with(members, examples, {.method = Method::sample});
  const auto apart = run_with(members, examples, {.method = Method::sample, .batch_tokens = 1});
  for (size_t i = 0; i < examples.size(); ++i) CHECK(together[i][0].ids == apart[i][0].ids);
  CHECK(together[0][0].ids != together[1][0].ids);

  for (uint64_t seed = 0; seed < 5; ++seed) {
    Bigram model(seed);
    CHECK(run_with({network_of(model)}, examples, {.method = Method::sample, .top_k = 1})[0][0].ids ==
          run_with({network_of(model)}, examples, {.beam = 1})[0][0].ids);
  }
}

TEST_CASE("search: a beam wider than the vocabulary finds the likeliest outputs of one token") {
  Bigram model(6);
  const Ids source{4};
  const Hypotheses found = run_with({network_of(model)}, keyed_copies(source, 1), {.beam = 40, .length_penalty = 0})[0];
  REQUIRE(found.size() == 40);
  std::vector<std::pair<double, int32_t>> singles;
  for (int32_t id = first_word; id < words; ++id)
    singles.emplace_back(model.probability(model::end_of_sentence, id) * model.probability(id, model::end_of_sentence),
                         id);
  const auto best = *std::max_element(singles.begin(), singles.end());
  CHECK(found[0].ids == Ids{best.second});
  CHECK(found[0].score == doctest::Approx(std::log(best.first)).epsilon(1e-5));
}

TEST_CASE(
    "search: pruning drops what is over beam^0.75 times less likely than the best, or has joined a likelier one") {
  constexpr int32_t end = model::end_of_sentence;
  Bigram model(8);
  model.set_after(end, {{4, 0.5}, {5, 0.25}, {6, 0.15}, {7, 0.1}});
  // 4 and 5 go on alike, and 6 and 7 each in its own way.
  const std::vector<Ids> all{{4, 8, 9, 10}, {5, 8, 9, 10}, {6, 11, 9, 10}, {7, 12, 13, 14}};
  for (const Ids& path : all) {
    for (size_t i = 0; i < path.size(); ++i) model.set_after(path[i], {{i + 1 < path.size() ? path[i + 1] : end, 1}});
  }
  const auto found = [&](int beam, bool prunes) {
    const Ids source{4};
    const auto results = run_with({network_of(model)}, keyed_copies(source, 1), {.beam = beam, .prunes = prunes});
    CHECK(results[0][0].score == doctest::Approx(std::log(0.5) / 5).epsilon(1e-5));
    std::vector<Ids> ids;
    for (const Hypothesis& hypothesis : results[0]) ids.push_back(hypothesis.ids);
    return ids;
  };
  CHECK(found(4, false) == all);
  CHECK(found(4, true) == std::vector<Ids>{all[0]});
  CHECK(found(8, true) == std::vector{all[0], all[2]});
  CHECK(found(16, true) == std::vector{all[0], all[2], all[3]});
}

// Each step offers an end. Four of those would finish the beam before its one good hypothesis does.
TEST_CASE("search: unlikely ends do not finish a pruned beam") {
  constexpr int32_t end = model::end_of_sentence;
  Bigram model(9);
  model.set_after(end, {{4, 1}});
  for (int32_t id = 4; id < 12; ++id) model.set_after(id, {{id + 1, 0.99}, {end, 0.01}});
  model.set_after(12, {{end, 1}});
  const Ids source{4};
  CHECK(run_with({network_of(model)}, keyed_copies(source, 1), {.prunes = true})[0][0].ids ==
        Ids{4, 5, 6, 7, 8, 9, 10, 11, 12});
}

TEST_CASE("search: with no memory to spare, sentences go one at a time, with the same results") {
  ModelRig rig(small_config(true));
  const std::vector<Network> members{network_of(rig)};
  const RandomExamples random(words, {{1, 0}, {3, 0}, {2, 0}});
  const auto whole = run_with(members, random.examples, {.beam = 1});
  const auto halved = run_jobs(members, jobs_of(random.examples, {.beam = 1}), 0);
  for (size_t i = 0; i < whole.size(); ++i) CHECK(halved[i][0].ids == whole[i][0].ids);
}

TEST_CASE("search: constraints bring in an unlikely token, with the model's own score, and change no other sentence") {
  struct WantsToken : Constraints {
    explicit WantsToken(int32_t id) : token(id) {}
    State start() const override { return {0}; }
    State advance(State state, int32_t id) const override { return id == token ? State{1} : state; }
    double penalty(const State& state, bool /*has_ended*/) const override { return state[0] == 1 ? 0 : 100; }
    std::vector<int32_t> suggest(const State& /*state*/) const override { return {token}; }
    int32_t token;
  };
  Bigram one(1), other(2);
  const Ids source{4, 5};
  const std::vector<model::Example> examples = keyed_copies(source, 2);
  for (const auto& members :
       {std::vector<Network>{network_of(one)}, std::vector<Network>{network_of(one), network_of(other)}}) {
    for (const int beam : {1, 4}) {
      const WantsToken wanted(7 + beam);
      std::vector<Job> jobs = jobs_of(examples, {.beam = beam});
      const Ids free = run_jobs(members, jobs)[0][0].ids;
      jobs[1].constraints = &wanted;
      REQUIRE(std::ranges::count(free, wanted.token) == 0);
      const std::vector<Hypotheses> found = run_jobs(members, jobs);
      CHECK(found[0][0].ids == free);
      const auto met =
          std::ranges::find(found[1], 0, [&](const Hypothesis& one) { return wanted.penalty_of(one.ids); });
      REQUIRE(met != found[1].end());
      CHECK(std::ranges::count(met->ids, wanted.token) > 0);
      const model::Example pair{source, met->ids};
      const Hypothesis scored = run_with(members, {&pair, 1}, {.method = Method::score})[0][0];
      CHECK(met->score == doctest::Approx(scored.score).epsilon(1e-4));
      CHECK(met->log_probs.back() == doctest::Approx(scored.log_probs.back()).epsilon(1e-4));
    }
  }
}

TEST_CASE("search: a loop is stopped without its repeats, unless the source repeats itself too") {
  Bigram model(3);
  model.set_after(model::end_of_sentence, {{4, 1}});
  model.set_after(4, {{5, 1}});
  model.set_after(5, {{6, 1}});
  model.set_after(6, {{5, 1}});
  const Ids plain{4, 9, 7}, repetitive{4, 5, 4, 5, 4, 5, 9};
  const std::vector<model::Example> examples{{plain}, {repetitive}};
  const auto found = run_with({network_of(model)}, examples, {.beam = 1, .stops_loops = true});
  CHECK(found[0][0].ids == Ids{4, 5, 6});
  CHECK(found[0][0].ending == Ending::loop);
  CHECK(found[1][0].ending == Ending::limit);
  CHECK(repeats_at_end(Ids{9, 4, 5, 6, 4, 5, 6, 4, 5, 6}) == 6);
  CHECK(repeats_at_end(Ids{9, 4, 4, 4}) == 0);
  CHECK(repeats_at_end(Ids{4, 5, 6, 7, 8, 9, 3, 4, 5, 6, 7, 8, 9, 3}) == 0);
}

TEST_CASE("search: a contrast takes a share of each probability under the rival source") {
  ModelRig rig(small_config(true));
  const RandomExamples random(words, {{3, 0}, {5, 0}, {2, 0}});
  for (const size_t members : {1, 2}) {
    const std::vector<Network> networks(members, network_of(rig));
    std::vector<Job> jobs = jobs_of(random.examples, {.beam = 3, .contrast = 0.5});
    for (size_t i = 0; i < jobs.size(); ++i) jobs[i].rival = random.examples[(i + 1) % jobs.size()].source;
    const std::vector<Hypotheses> found = run_jobs(networks, jobs);
    for (size_t i = 0; i < jobs.size(); ++i) {
      const Hypothesis& best = found[i][0];
      const std::vector<model::Example> pairs{{jobs[i].example.source, best.ids}, {jobs[i].rival, best.ids}};
      const std::vector<Hypotheses> scored = run_with(networks, pairs, {.method = Method::score});
      for (size_t id = 0; id < best.ids.size(); ++id) {
        const double expected = std::exp(scored[0][0].log_probs[id]) - 0.5 * std::exp(scored[1][0].log_probs[id]);
        CHECK(std::abs(std::exp(best.log_probs[id]) - expected) < 1e-4);
      }
    }
  }
}
