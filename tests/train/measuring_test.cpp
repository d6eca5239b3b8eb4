#include <doctest/doctest.h>

#include <thread>
#include <utility>

#include "device/cpu/cpu_device.h"
#include "device/dry_device.h"
#include "support/model_rig.h"
#include "support/thread_cluster.h"
#include "train/monitor/gradient_noise.h"
#include "train/monitor/metered_device.h"
#include "train/plan/recipe.h"
#include "train/state/state_transfer.h"

using namespace nmt;
using namespace nmt::train;

namespace {

// Like a GPU, it spends an op's time only when the host waits for it.
class LaggingDevice : public device::DryDevice {
 public:
  explicit LaggingDevice(int& waits) : device::DryDevice({.lag = 1}), waits_(waits) {}
  void run(const device::Op& op) override { owed_ += std::holds_alternative<device::Gemm>(op) ? 5 : 0; }
  void finish(device::Ticket /*ticket*/) override {
    ++waits_;
    std::this_thread::sleep_for(std::chrono::milliseconds(std::exchange(owed_, 0)));
  }

 private:
  int& waits_;
  int owed_ = 0;
};

// One update of these pairs at rate 0, with a scaled loss. Returns rank 0's norm and sample.
std::pair<double, std::optional<NoiseSample>> probe_update(const std::vector<corpus::PairView>& pairs, int ranks,
                                                           Replica::Probe probe) {
  const Settings settings = *plan_new_run(SettingSet(Fields{{"arch", "tiny"}, {"max-updates", "1"}}), {1, 1}).settings;
  std::vector<int32_t> ids;
  int64_t tokens = 0;
  for (const corpus::PairView& pair : pairs) {
    for (const auto& side : {pair.source, pair.target}) ids.insert(ids.end(), side.begin(), side.end());
    tokens += std::ssize(pair.target) + 1;
  }
  std::pair<double, std::optional<NoiseSample>> result;
  test::run_ranks(std::vector<std::string>(ranks, "host"), [&](comm::Cluster& cluster) {
    const auto device = device::make_cpu_device(1);
    const auto model = model::make_model(test::small_config(true));
    Replica replica(*device, *model, DType::f32, 64);
    const auto updater = std::make_unique<Updater>(Updater::Parts{
        settings, cluster, replica, {}, [&] { return HostReport{.probed_tokens = replica.probed_tokens()}; }});
    StateTransfer(cluster, *device, model->layout(), updater->stored_buffers()).initialize(1, updater->twin_rows());
    updater->start({.loss_scale = 8}, ids);
    const size_t each = pairs.size() / ranks;
    updater->update({.work = {.pairs = std::span(pairs).subspan(cluster.rank() * each, each), .probe = probe},
                     .target_tokens = tokens,
                     .next_ids = ids});
    const Outcome outcome = updater->collect();
    updater->exchange().await_all_weights();
    if (cluster.is_root()) result = {outcome.state.gradient_norm, noise_sample(outcome, tokens)};
  });
  return result;
}

}  // namespace

TEST_CASE("a noise sample is what separate updates on the parts of the batch give, with one rank and with two") {
  const test::RandomExamples batch(23, {{3, 4}, {5, 4}});
  const corpus::PairView a{batch.examples[0].source, batch.examples[0].target},
      b{batch.examples[1].source, batch.examples[1].target};
  const auto squares = [](const std::vector<corpus::PairView>& pairs) {
    const auto [norm, sample] = probe_update(pairs, 1, Replica::Probe::none);
    CHECK(!sample);
    return norm * norm;
  };
  // Equation A.2 of McCandlish et al., with batches of 5 and 10 tokens.
  const double whole = squares({a, b});
  for (const int ranks : {1, 2}) {
    const double part = ranks == 1 ? squares({a}) : (squares({a}) + squares({b})) / 2;
    const NoiseSample sample =
        probe_update({a, b}, ranks, ranks == 1 ? Replica::Probe::first_micro_batch : Replica::Probe::whole_gradient)
            .second.value();
    CHECK(sample.signal == doctest::Approx((10 * whole - 5 * part) / 5).epsilon(1e-3));
    CHECK(sample.variance == doctest::Approx((part - whole) / (1.0 / 5 - 1.0 / 10)).epsilon(1e-3));
  }
  CHECK(!probe_update({a}, 1, Replica::Probe::first_micro_batch).second);
}

TEST_CASE("a meter waits for a device that runs behind only while it records, and books each op its own time") {
  int waits = 0;
  telemetry::Timeline timeline;
  MeteredDevice meter(std::make_unique<LaggingDevice>(waits), timeline);
  const device::DeviceBuffer out = meter.buffer(DType::f32, 2, 3), a = meter.buffer(DType::f32, 7, 2),
                             b = meter.buffer(DType::f32, 7, 3);
  const device::Gemm product{.out = out, .a = a, .b = b, .transpose_a = true};
  meter.run(product);
  CHECK(waits == 0);
  timeline.record(true);
  meter.run(device::ProjectionBackward{.weights = product});
  meter.run(product);
  CHECK(meter.flops() == 3 * (2 * 2 * 3 * 7));
  const std::vector<telemetry::Slice> slices = timeline.take();
  REQUIRE(slices.size() == 2);
  CHECK(std::string(slices[0].name) == "ProjectionBackward");
  CHECK(std::string(slices[1].name) == "Gemm");
  CHECK(slices[1].end - slices[1].begin >= 0.005);
}
