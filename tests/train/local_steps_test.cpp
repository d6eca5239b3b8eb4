#include <doctest/doctest.h>

#include <mutex>
#include <numeric>

#include "device/open_device.h"
#include "support/model_rig.h"
#include "support/thread_cluster.h"
#include "train/local/change_code.h"
#include "train/local/link_watch.h"
#include "train/local/local_steps.h"
#include "train/plan/link_plan.h"

using namespace nmt;
using namespace nmt::train;

namespace {

double normal(Random& random) {
  return std::sqrt(-2 * std::log(random.uniform(1e-12, 1))) * std::cos(random.uniform(0, 2 * M_PI));
}

// What the code leaves of a change, as a share of its squares.
double share_left_of(std::vector<float> change) {
  const auto squares = [&] { return std::inner_product(change.begin(), change.end(), change.begin(), 0.0); };
  const double before = squares();
  std::vector<uint8_t> code(coded_bytes(std::ssize(change)));
  encode_change(change, code.data());
  add_change(code.data(), -1, change);
  return squares() / before;
}

LinkPlan plan_at(double megabits, double round_trip = 0, const Settings& settings = {.max_seconds = 100}) {
  return plan_for_link(settings, {.link = {megabits * 1e6 / 8, round_trip},
                                  .hosts = 2,
                                  .parameters = 2e6,
                                  .update_seconds = 0.1,
                                  .wire_bytes = 2,
                                  .may_grow_batch = true});
}

}  // namespace

// The best four levels for a normal distribution leave 0.1175 (Max 1960).
TEST_CASE("local steps: the code leaves an eighth of a normal change at any scale, and less than all of any other") {
  Random random(1);
  for (const float scale : {1e-9F, 1e-4F, 3.0F}) {
    std::vector<float> change(64 * 200 + 17);
    for (float& value : change) value = scale * static_cast<float>(normal(random));
    CHECK(share_left_of(change) == doctest::Approx(0.1175).epsilon(0.012));
  }
  for (int round = 0; round < 300; ++round) {
    std::vector<float> change(1 + random.below(130));
    for (float& value : change) value = random.below(4) == 0 ? static_cast<float>(std::pow(normal(random), 5)) : 0;
    change[0] = 1;
    REQUIRE(share_left_of(change) < 1);
  }
  std::vector<float> broken{1, NAN}, sum(2);
  std::vector<uint8_t> code(code_block_bytes);
  encode_change(broken, code.data());
  add_change(code.data(), 1, sum);
  CHECK(sum == std::vector<float>{0, 0});
}

TEST_CASE("local steps: teams of any sizes come to the weighted mean of their changes, and hear each other") {
  const auto model = model::make_model(test::small_config(true));
  const model::ParameterLayout& layout = model->layout();
  const auto change_of = [](int team, int64_t at) { return std::sin(static_cast<float>(at * (team + 1))); };
  for (const std::vector<std::string>& hosts :
       std::vector<std::vector<std::string>>{{"a", "a"}, {"a", "b", "a"}, {"a", "b", "b", "c", "d", "d", "d"}}) {
    std::mutex mutex;
    double worst = 0;
    int64_t heard = 0, others = 0;
    test::run_ranks(hosts, [&](comm::Cluster& cluster) {
      const comm::Topology teams = cluster.topology().groups();
      const int team = teams.host_of(cluster.rank());
      const std::unique_ptr<comm::Cluster> own_team = cluster.own_team();
      const auto for_own_values = [&, chunks = Ownership(layout, own_team->topology()).chunks()](const auto& action) {
        for (const Chunk& chunk : chunks) {
          for (int64_t i = 0; chunk.owner == own_team->rank() && i < chunk.size; ++i)
            action(chunk.share_offset + i, chunk.offset + i);
        }
      };
      Merger merger(cluster, layout, {.parts = 3, .rate = 1, .momentum = 0});
      std::ranges::fill(merger.values(), team == 0 ? 0.5F : 9.0F);
      merger.start_from_first_team();
      std::vector<float> weights(merger.values().begin(), merger.values().end());
      for_own_values([&](int64_t own, int64_t at) { weights[own] += change_of(team, at); });
      std::vector<News> news(cluster.size());
      news[cluster.rank()].updates = 1;
      for (int turn = 0; turn < 60; ++turn) {
        Verdict verdict{cluster.is_root() ? 0.25F : 0};
        std::ranges::copy(weights, merger.values().begin());
        merger.take_turn(turn, verdict, news);
        for (const Piece& piece : merger.pieces_in(turn)) {
          for (int64_t i = piece.share_offset; i < piece.share_offset + piece.size; ++i)
            weights[i] -= merger.values()[i];
        }
      }
      const std::lock_guard lock(mutex);
      for_own_values([&](int64_t own, int64_t at) {
        double sum = 0;
        for (int other = 0; other < teams.hosts(); ++other) sum += merger.share_of(other) * change_of(other, at);
        const double weight = at < layout.input_embedding().size() ? 0.25 * 1.45 : 0.25;
        worst = std::max(worst, std::abs(weights[own] - (0.5 + weight * sum)));
      });
      others += team > 0 ? 1 : 0;
      for (size_t rank = 1; cluster.is_root() && rank < news.size(); ++rank) heard += news[rank].updates;
    });
    CHECK(worst < 1e-3);
    CHECK(heard == others);
  }
}

TEST_CASE("local steps: on a device, two teams' master weights come to their mean") {
  const auto model = model::make_model(test::small_config(true));
  const model::ParameterLayout& layout = model->layout();
  const device::DeviceKind kind = test::test_device().traits().kind;
  std::array<double, 2> worst{NAN, NAN};
  test::run_ranks({"a", "b"}, [&](comm::Cluster& cluster) {
    const std::unique_ptr<device::Device> device = device::open_device({.kind = kind});
    const device::DeviceBuffer master = device->zeros(DType::f32, 1, layout.size());
    LocalSteps steps(cluster, *device, layout, master, {.outer_lr = 1}, {.parts = 2});
    steps.start(/*are_alike=*/true);
    std::vector<float> weights(master.cols, cluster.is_root() ? 1 : 0.5F);
    device->upload(master, weights.data());
    for (int update = 0; update < 30; ++update) steps.before_step();
    steps.finish(/*merges=*/false);
    device->download_now(weights.data(), master);
    double& error = worst[cluster.rank()] = 0;
    for (const model::NamedParam& tensor : layout.tensors()) {
      for (int64_t i = 0; tensor.role != model::Role::embedding && i < tensor.size(); ++i)
        error = std::max(error, std::abs(weights[tensor.offset + i] - 0.75));
    }
  });
  CHECK(worst[0] < 1e-3);
  CHECK(worst[1] < 1e-3);
}

// An update sends 4 MB, and takes a tenth of a second to compute.
TEST_CASE("local steps: the plan gives up as little of synchronous training as the link allows") {
  CHECK((!plan_at(1000).is_local() && !plan_at(1000).rounds_to_int8 && plan_at(1000).balances));
  CHECK((plan_at(500).rounds_to_int8 && plan_at(500).batch_factor == 1));
  CHECK((plan_at(300).rounds_to_int8 && plan_at(300).batch_factor > 1));
  CHECK(plan_at(500, 0, {.max_seconds = 100, .wire = comm::Wire::bf16}).is_local());
  CHECK(plan_at(10000, 0.05).is_local());
  CHECK((plan_at(20).cycle_updates == doctest::Approx(4) && !plan_at(20).waits));
  CHECK((plan_at(0.2).cycle_updates == doctest::Approx(212.5) && plan_at(0.2).parts == 21));
  CHECK((plan_at(2, 0, {}).waits && plan_at(2, 0, {}).local_steps() >= 22));
  for (const int64_t steps : {1, 3, 10, 20, 49}) CHECK(given_plan({.local_steps = steps}, 2).local_steps() == steps);
  CHECK(!given_plan({.local_steps = 20}, 1).is_local());
}

TEST_CASE("local steps: waiting for a slower rank is not taken for a slow link") {
  const auto verdict = [](const Effort& first, const Effort& second) {
    const std::vector<RankReport> reports{{.host = {first}}, {.host = {second}}};
    LinkWatch watch;
    CHECK(!watch.observe(reports));
    return watch.observe(reports);
  };
  CHECK(verdict({.compute = 3, .held = 9}, {.compute = 3, .held = 9}) == 0.75);
  CHECK(!verdict({.compute = 3, .held = 9}, {.compute = 12}));
  CHECK(!verdict({.compute = 1, .held = 3}, {.compute = 1, .held = 3}));
}
