#include "base/worker_team.h"

#include <algorithm>

#include "base/error.h"
#include "support/helpers.h"

using namespace nmt;

TEST_CASE("a team runs each task exactly once, loop after loop, and passes on a failure") {
  WorkerTeam team(4);
  int wrong = 0;
  for (int loop = 0; loop < 3000; ++loop) {
    std::vector<std::atomic<int>> runs(loop % 23);
    team.run(static_cast<int>(runs.size()), [&](int task, int) { ++runs[task]; });
    wrong += !std::all_of(runs.begin(), runs.end(), [](const auto& count) { return count == 1; });
  }
  CHECK(wrong == 0);
  CHECK_FAILS_WITH(team.run(9, [](int task, int) { task == 7 ? fail("task {}", task) : void(); }), "task 7");
}
