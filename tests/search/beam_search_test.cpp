#include "search/beam_search.h"

#include <array>
#include <cmath>

#include "support/model_rig.h"
#include "support/word_lexicon.h"
#include "translate/preparer.h"

using namespace nmt;
using namespace nmt::search;
using namespace nmt::test;

namespace {

// The log-probability of a whole output, from the training pass, which shares no code with the cache or the search.
double forced_log_prob(ModelRig& rig, const Sentence& source, const Sentence& output) {
  const model::Pass pass = rig.pass();
  const device::Arena::Scope scope(pass.arena);
  const device::DeviceBuffer totals = test_device().zeros(DType::f32, 1, 2);
  const model::Example example{source, output};
  rig.model->compute_loss(pass, model::BatchPacker(rig.model->config()).pack(test_device(), pass.arena, {&example, 1}),
                          {.totals = totals});
  std::array<float, 2> sums{};
  test_device().download_now(sums.data(), totals);
  return -sums[1];
}

std::vector<std::vector<Hypothesis>> run_search(ModelRig& rig, std::span<const Sentence> sources,
                                                const SearchOptions& options) {
  return BeamSearch(test_device(), *rig.model, rig.pass().weights, word_lexicon(23), options).search(sources);
}

}  // namespace

TEST_CASE("each hypothesis has the score that the training pass gives it, under both length norms") {
  const std::vector<Sentence> sources = RandomExamples(23, {{3, 1}, {6, 2}}).sentences;
  for (const model::ModelConfig& config : small_configs()) {
    const bool variant = config.norm == model::NormPlace::pre;
    ModelRig rig(config);
    const auto results = run_search(rig, sources, {.beam = 3, .gnmt_norm = variant, .length_penalty = 0.6});
    for (size_t i = 0; i < sources.size(); ++i) {
      REQUIRE(results[i].size() == 3);
      CHECK(results[i][0].score >= results[i][2].score);
      CHECK(results[i][0].ids != results[i][1].ids);
      for (const Hypothesis& hypothesis : results[i]) {
        const auto length = static_cast<double>(hypothesis.ids.size() + 1);
        const double norm = std::pow(variant ? (5 + length) / 6 : length, 0.6);
        CHECK(hypothesis.score ==
              doctest::Approx(forced_log_prob(rig, sources[i], hypothesis.ids) / norm).epsilon(1e-4));
        CHECK(!hypothesis.ids.empty());
        for (const int32_t id : hypothesis.ids) CHECK(id >= tokenizer::Vocabulary::control_count);
      }
    }
  }
}

TEST_CASE("a sentence gets the same translation alone as in a batch") {
  ModelRig rig(small_config(true));
  const std::vector<Sentence> sources = RandomExamples(23, {{1, 9}, {4, 2}}).sentences;
  for (const SearchOptions& options : {SearchOptions{.beam = 2}, {.beam = 4, .prunes = true}}) {
    const auto together = run_search(rig, sources, options);
    for (size_t i = 0; i < sources.size(); ++i)
      CHECK(run_search(rig, {&sources[i], 1}, options)[0][0].ids == together[i][0].ids);
  }
}

TEST_CASE("a long line is cut after full stops, or else between words, and loses nothing") {
  const tokenizer::Lexicon lexicon(tokenizer::Vocabulary(std::vector<std::string>{"▁a", "b", "."}), "", "pieces");
  CHECK(split_sentence({4, 5, 4, 5, 6, 4, 5, 5}, 7, lexicon) == std::vector<Sentence>{{4, 5, 4, 5, 6}, {4, 5, 5}});
  CHECK(split_sentence({4, 5, 4, 5, 5}, 4, lexicon) == std::vector<Sentence>{{4, 5}, {4, 5, 5}});
  CHECK(split_sentence({4, 5, 5, 5, 5}, 2, lexicon) == std::vector<Sentence>{{4, 5}, {5, 5}, {5}});
}
