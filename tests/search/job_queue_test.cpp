#include "search/job_queue.h"

#include <doctest/doctest.h>

#include "search/phrases.h"

using namespace nmt;
using namespace nmt::search;

namespace {

// Each has 10 tokens with its end, and no two are alike.
struct Sentences {
  Sentences(int count, const SearchOptions& options, const Constraints* constraints = nullptr) {
    for (int i = 0; i < count; ++i) jobs.push_back({{sources.emplace_back(9, i)}, options, constraints});
  }
  std::list<Ids> sources;
  std::vector<Job> jobs;
};

const std::vector<model::ModelConfig> members{{.vocabulary = 100, .width = 8}};

}  // namespace

TEST_CASE("queue: callers take turns to fill a batch of their kind, and a short call is of another kind") {
  const Sentences many(40, {}), others(30, {.length_penalty = 0}), greedy(30, {.beam = 1}), few(2, {});
  Call first(many.jobs, {}), second(others.jobs, {}), third(greedy.jobs, {}), fourth(few.jobs, {});
  JobQueue queue;
  for (Call* const call : {&first, &second, &third, &fourth}) queue.add(*call);
  const auto callers = [&](const Call& like, int64_t held) {
    std::vector<Call*> all;
    for (const Entry& entry : queue.take(like.next_kind(), {{}, members, 0}, {.tokens = held}, {30, 100, INT64_MAX}))
      all.push_back(entry.call);
    return all;
  };
  CHECK(callers(first, 0) == std::vector{&first, &second, &first});
  CHECK(callers(first, 20) == std::vector{&second});
  CHECK(callers(third, 10) == std::vector{&third, &third});
  CHECK(callers(fourth, 0) == std::vector{&fourth, &fourth});
  for (Call* const call : {&first, &second, &third}) queue.withdraw(*call);
  CHECK((queue.calls().empty() && first.running == 2));
}

TEST_CASE("queue: jobs that are alike are searched once, but samples with other keys are not alike") {
  const Ids one{4, 5}, other{4, 6};
  const SearchOptions samples{.method = Method::sample};
  const std::vector<Job> jobs{{{one}}, {{other}}, {{one, {}, 7}}, {{one, {}, 1}, samples}, {{one, {}, 2}, samples}};
  Call call(jobs, {});
  CHECK(call.waiting.size() == 4);
  for (const size_t index : call.waiting) call.results[index] = {{.score = static_cast<double>(index)}};
  std::vector<double> scores;
  for (const Hypotheses& found : call.take_results()) scores.push_back(found.at(0).score);
  CHECK(scores == std::vector<double>{0, 1, 0, 3, 4});
}

// A GPU allows 6,144 rows. A constrained sentence of a greedy search has 5 rows, each with an end, a candidate of three
// words, and the values of its end and suggestions.
TEST_CASE("queue: a step of a full batch of constrained sentences brings under 100 kB to the host") {
  const PhraseConstraints constraints({}, {});
  const Sentences sentences(7000, {.beam = 1}, &constraints);
  Call call(sentences.jobs, {});
  JobQueue queue;
  queue.add(call);
  const BatchSizer sizer({.decoding_rows = 6144}, members, INT64_MAX);
  const size_t taken = queue.take(call.next_kind(), sizer, {}, sizer.limits({.beam = 1})).size();
  const size_t bytes = taken * 5 * (1 + 3 + 1 + Constraints::most_suggestions) * 4;
  CHECK(bytes < 100'000);
  CHECK(bytes > 50'000);
}
