#include "train/update/updater.h"

#include <doctest/doctest.h>

#include "device/cpu/cpu_device.h"
#include "support/model_rig.h"
#include "support/thread_cluster.h"
#include "train/plan/recipe.h"
#include "train/state/state_transfer.h"

using namespace nmt;
using namespace nmt::train;

namespace {

// The CPU, but that on request one embedding gradient is too large for fp16.
class OverflowingDevice : public device::Device {
 public:
  bool overflow = false;

  const device::DeviceTraits& traits() const override { return cpu_->traits(); }
  int64_t free_bytes() const override { return cpu_->free_bytes(); }
  device::Memory allocate(int64_t bytes) override { return cpu_->allocate(bytes); }
  void upload(const Tensor& to, const void* from) override { cpu_->upload(to, from); }
  device::Ticket download(void* to, const Tensor& from) override { return cpu_->download(to, from); }
  void finish(device::Ticket ticket) override { cpu_->finish(ticket); }
  std::unique_ptr<device::Link> connect(device::Peers& peers) override { return cpu_->connect(peers); }

  void run(const device::Op& op) override {
    if (const auto* embed = std::get_if<device::EmbedBackward>(&op); embed != nullptr && overflow) {
      float large = 1e6;
      cpu_->run(device::Copy{embed->d_out.view(0, 1, 1), Tensor::dense(&large, DType::f32, 1, 1)});
    }
    cpu_->run(op);
  }

 private:
  std::unique_ptr<device::Device> cpu_ = device::make_cpu_device(1);
};

std::string bytes_on(device::Device& device, const Tensor& tensor) {
  std::string bytes(tensor.bytes(), '\0');
  device.download_now(bytes.data(), tensor);
  return bytes;
}

}  // namespace

TEST_CASE("an fp16 overflow on one rank makes all ranks skip that update and halve the scale") {
  const Settings settings = *plan_new_run(SettingSet(Fields{{"arch", "tiny"}, {"max-updates", "3"}}), {1, 1}).settings;
  const test::RandomExamples batch(23, {{3, 4}, {5, 2}, {2, 6}});
  std::vector<int32_t> ids;
  for (const auto& sentence : batch.sentences) ids.insert(ids.end(), sentence.begin(), sentence.end());

  test::run_ranks({"a", "a", "b"}, [&](comm::Cluster& cluster) {
    OverflowingDevice device;
    const auto model = model::make_model(test::small_config(true));
    Replica replica(device, *model, DType::f16, 64);
    const auto updater = std::make_unique<Updater>(
        Updater::Parts{settings, cluster, replica, {comm::Wire::fp16, comm::Wire::fp16}, [] { return HostReport{}; }});
    StateTransfer(cluster, device, model->layout(), updater->stored_buffers()).initialize(1, updater->twin_rows());
    updater->start({.loss_scale = 4}, ids);

    const model::Example& own = batch.examples[cluster.rank()];
    const corpus::PairView pair{own.source, own.target};
    for (int update = 1; update <= 3; ++update) {
      const std::string before = bytes_on(device, replica.weights());
      device.overflow = update == 2 && cluster.rank() == 1;
      updater->update({.work = {.pairs = {&pair, 1}}, .target_tokens = 15, .rate = 0.01F, .next_ids = ids});
      const device::StepState state = updater->collect().state;
      updater->exchange().await_all_weights();
      const std::string after = bytes_on(device, replica.weights());
      CHECK(state.skip == (update == 2));
      CHECK(state.loss_scale == (update == 1 ? 4 : 2));
      CHECK(state.adam_steps == (update == 3 ? 2 : 1));
      CHECK((after == before) == (update == 2));
      CHECK((cluster.broadcast(after) == after));
    }
  });
}
