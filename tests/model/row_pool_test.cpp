#include "model/steps/row_pool.h"

#include "support/devices.h"

using namespace nmt;
using namespace nmt::test;

TEST_CASE("row pool: runs that come and go never overlap, keep their content as it grows, and reuse the gaps") {
  struct Run {
    int32_t first, length;
    float value;
  };
  device::Device& device = test_device();
  device::Arena arena(device);
  const model::Pass pass{device, arena, nullptr};
  model::RowPool pool(1, 1);
  Random random(1);
  std::vector<Run> runs;
  for (int round = 0; round < 60; ++round) {
    std::erase_if(runs, [&](const Run& /*any*/) { return random.below(4) == 0; });
    for (const Run& run : runs) pool.hold(run.first, run.length);
    std::vector<int32_t> lengths(3);
    for (int32_t& length : lengths) length = 1 + static_cast<int32_t>(random.below(20));
    const std::vector<int32_t> firsts = pool.place(pass, DType::f32, lengths);
    for (size_t i = 0; i < lengths.size(); ++i) {
      const Run& run = runs.emplace_back(Run{firsts[i], lengths[i], static_cast<float>(3 * round + i)});
      device.upload(pool[0].row_range(run.first, run.length), std::vector(run.length, run.value).data());
    }
    for (const Run& run : runs) {
      std::vector<float> found(run.length);
      device.download_now(found.data(), pool[0].row_range(run.first, run.length));
      REQUIRE(found == std::vector(run.length, run.value));
    }
  }
  CHECK(pool[0].rows < 500);  // of about 1,900 that were placed
}
