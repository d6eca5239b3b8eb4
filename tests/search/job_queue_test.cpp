#include "search/job_queue.h"

#include <doctest/doctest.h>

#include "search/phrases.h"

using namespace nmt;
using namespace nmt::search;

TEST_CASE("queue: callers share a batch if their jobs have one shape, and take turns to lead") {
  const Ids source(9, 4);
  const std::vector<Job> many(10, {{source}}), few(2, {{source}, {.prunes = true}}), greedy(1, {{source}, {.beam = 1}});
  Call first(many, {}), second(few, {}), third(greedy, {});
  JobQueue queue;
  for (Call* const call : {&first, &second, &third}) queue.add(*call);
  const auto callers = [&] {
    std::vector<Call*> all;
    for (const Entry& entry : queue.take({.tokens = 40, .sentences = 100})) all.push_back(entry.call);
    return all;
  };
  CHECK(callers() == std::vector{&first, &first, &first, &first});
  CHECK(callers() == std::vector{&second, &second, &first, &first});
  CHECK(callers() == std::vector{&third});
  queue.withdraw(first);
  CHECK((queue.empty() && queue.tokens() == 0 && first.running == 6));
}

// A GPU allows 6,144 rows. A constrained sentence of a greedy search has 5 rows, each with an end, a candidate of three
// words, and the values of its end and suggestions.
TEST_CASE("queue: a step of a full batch of constrained sentences brings under 100 kB to the host") {
  const PhraseConstraints constraints({}, {});
  const std::vector<Job> jobs(7000, {.options = {.beam = 1}, .constraints = &constraints});
  Call call(jobs, {});
  JobQueue queue;
  queue.add(call);
  const size_t bytes =
      queue.take({.tokens = INT32_MAX, .sentences = 6144}).size() * 5 * (1 + 3 + 1 + Constraints::most_suggestions) * 4;
  CHECK(bytes < 100'000);
  CHECK(bytes > 50'000);
}
