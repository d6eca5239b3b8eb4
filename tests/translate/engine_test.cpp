#include "translate/engine.h"

#include <doctest/doctest.h>

#include <latch>

#include "support/helpers.h"
#include "support/model_rig.h"
#include "support/random_text.h"
#include "support/small_lexicon.h"

using namespace nmt;
using namespace nmt::translate;

namespace {

// It says English numbers in German, last first.
std::shared_ptr<const Model> backward_model(device::Precision precision) {
  return Model::load({{"tests/fixtures/backward.safetensors"}},
                     {.kind = device::DeviceKind::cpu, .threads = 3, .precision = precision});
}

std::vector<markup::Segment> segments_of(const std::vector<std::string>& texts) {
  std::vector<markup::Segment> segments;
  segments.reserve(texts.size());
  for (const std::string& text : texts) segments.push_back(markup::scan(text));
  return segments;
}

struct Order {
  std::vector<markup::Segment> segments;
  Request request;
  bool is_cancelled;
};

// All that a call gives but its scores, whose last digits may differ; or the code of its error.
std::string outcome(Engine& engine, const Order& order, const std::stop_token& stop = {}) {
  Request request = order.request;
  request.stop = stop;
  std::string all;
  const auto add = [&](const Result& result) {
    all += result.segment.text;
    for (const auto& [source, target] : result.alignment) all += fmt::format(" {}-{}", source, target);
    for (const Issue& issue : result.issues) all += issue.message;
  };
  try {
    for (const Result& result : engine.translate(order.segments, request)) {
      add(result);
      std::ranges::for_each(result.alternatives, add);
    }
  } catch (const Error& error) {
    return "failed: " + std::string(error.code.name);
  }
  return all;
}

Order random_order(Random& random, const memory::Glossary& glossary, std::string_view poison) {
  const auto toss = [&](uint64_t one_in) { return random.below(one_in) == 0; };
  std::vector<std::string> texts(1 + random.below(toss(4) ? 40 : 3));
  for (std::string& text : texts)
    text =
        "One" + test::random_text(random, {" two", " six", " seven", " ten", " %s", " <b>four</b>", ". Nine"}, 6) + ".";
  if (toss(5)) texts[random.below(texts.size())] += poison;
  return {segments_of(texts),
          {.beam = toss(12)  ? 0
                   : toss(3) ? 1
                             : 4,
           .glossary = toss(3) ? &glossary : nullptr,
           .prunes = toss(2),
           .protects = !toss(5),
           .aligns = toss(6),
           .n_best = toss(4) ? 2 : 1,
           .length_penalty = toss(2) ? 0.5 : 1,
           .samples = toss(5),
           .seed = random.below(100)},
          toss(5)};
}

// Gives the number of orders that had each outcome: "", or a failure.
std::map<std::string, int> check_threads(const std::shared_ptr<const Model>& model, std::string_view poison) {
  constexpr int threads = 16;
  memory::Glossary glossary;
  glossary.add("seven", "Siebener");
  Random random(1);
  std::vector<Order> orders(6 * threads);
  for (Order& order : orders) order = random_order(random, glossary, poison);

  Engine shared(model, 3), alone(model, 1);
  std::vector<std::string> outcomes(orders.size());
  std::latch start(threads);
  std::vector<std::jthread> callers;
  callers.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    callers.emplace_back([&, thread] {
      start.arrive_and_wait();
      for (size_t i = thread; i < orders.size(); i += threads) {
        std::stop_source stop;
        const std::jthread canceller([&] {
          std::this_thread::sleep_for(std::chrono::microseconds(i % 7 * 300));
          if (orders[i].is_cancelled) stop.request_stop();
        });
        outcomes[i] = outcome(shared, orders[i], stop.get_token());
      }
    });
  }
  // The second engine works on the same model meanwhile.
  std::vector<std::string> expected;
  expected.reserve(orders.size());
  for (const Order& order : orders) expected.push_back(outcome(alone, order));
  callers.clear();
  std::map<std::string, int> counts;
  for (size_t i = 0; i < orders.size(); ++i) {
    if (!orders[i].is_cancelled || outcomes[i] != "failed: cancelled") CHECK(outcomes[i] == expected[i]);
    ++counts[outcomes[i].starts_with("failed") ? outcomes[i] : ""];
  }
  return counts;
}

}  // namespace

TEST_CASE("engine: a segment comes back with its codes round the right words, and with its alignment") {
  Engine engine(backward_model(device::Precision::fp32), 1);
  const std::vector<Result> results =
      engine.translate(segments_of({"<b>One</b> two six ten.", "", "Four nine."}), {.aligns = true});
  REQUIRE(results.size() == 3);
  CHECK(results[0].segment.text == "Zehn sechs zwei <b>eins</b>.");
  CHECK(results[0].segment.codes.at(0).range == text::Range{16, 19});
  CHECK((results[0].score < 0 && results[0].issues.empty() && results[1].segment.text.empty()));
  CHECK(results[2].segment.text == "Neun vier.");
  CHECK(results[2].alignment == std::vector<std::array<size_t, 2>>{{0, 1}, {1, 0}});
}

TEST_CASE("engine: a request that is cancelled or out of range throws, and the next is answered") {
  Engine engine(backward_model(device::Precision::fp32), 2);
  const std::vector<markup::Segment> segments = segments_of({"Four nine."});
  std::stop_source stop;
  stop.request_stop();
  CHECK_FAILS_WITH(engine.translate(segments, {.stop = stop.get_token()}), "cancelled");
  CHECK_FAILS_WITH(engine.translate(segments, {.beam = 0}), "out of its range");
  CHECK(engine.translate(segments).at(0).segment.text == "Neun vier.");
}

TEST_CASE("engine: 16 threads with mixed options and cancellations each get what they get alone") {
  for (const device::Precision precision : {device::Precision::fp32, device::Precision::int8}) {
    std::map<std::string, int> counts = check_threads(backward_model(precision), "");
    CHECK(counts[""] > 50);
    CHECK(counts["failed: "] > 0);
  }
}

// The embedding of one byte is no number, so a batch with that byte in a source fails in its search.
TEST_CASE("engine: of 16 threads only those fail whose own sentences make the model fail") {
  const tokenizer::Lexicon& lexicon = test::small_lexicon();
  model::ModelConfig config = test::small_config(true);
  config.vocabulary = lexicon.vocabulary().size();
  config.conventions.tied_output = false;
  config.conventions.output_bias = true;
  test::ModelRig rig(config);
  const int32_t poisoned = lexicon.encode("~").back();
  rig.values[rig.model->layout().input_embedding().offset + poisoned * config.width] = NAN;
  for (const model::NamedParam& tensor : rig.model->layout().tensors()) {
    if (tensor.size() != config.vocabulary) continue;
    rig.values[tensor.offset + poisoned] = -100;
    rig.values[tensor.offset + model::end_of_sentence] = 5;
  }
  std::map<std::string, int> counts =
      check_threads(std::make_shared<Model>(test::test_device(), *rig.pass().weights, config, lexicon), " one ~ two");
  CHECK(counts[""] > 30);
  CHECK(counts["failed: not-a-number"] > 5);
}
