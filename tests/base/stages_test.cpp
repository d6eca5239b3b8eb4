#include "base/stages.h"

#include <numeric>
#include <thread>

#include "base/error.h"
#include "support/helpers.h"

using namespace nmt;

namespace {

// Passes the numbers below `count` through `middle`, and collects them in an ordered stage.
void collect(int threads, int count, const std::function<void(int)>& middle, std::vector<int>& seen) {
  std::vector<int> blocks(threads);
  int next = 0;
  const auto read = [&](int worker) {
    blocks[worker] = next++;
    return blocks[worker] < count;
  };
  run_stages(threads, read, {in_parallel([&](int worker) { middle(blocks[worker]); }), in_order([&](int worker) {
                               seen.push_back(blocks[worker]);
                             })});
}

}  // namespace

TEST_CASE("an ordered stage sees the blocks in the order of reading") {
  std::vector<int> expected(300);
  std::iota(expected.begin(), expected.end(), 0);
  for (const int threads : {1, 2, 7}) {
    std::vector<int> seen;
    collect(
        threads, 300, [](int) { std::this_thread::yield(); }, seen);
    CHECK(seen == expected);
  }
}

TEST_CASE("the earliest failure is reported, and nothing after it is written") {
  const auto fail_late = [](int block) {
    if (block == 40) std::this_thread::yield();
    if (block >= 40) fail("block {}.", block);
  };
  for (const int threads : {1, 5}) {
    std::vector<int> seen;
    CHECK_FAILS_WITH(collect(threads, 300, fail_late, seen), "block 40.");
    CHECK(seen.size() == 40);
  }
}
