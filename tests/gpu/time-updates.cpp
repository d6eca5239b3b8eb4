// Runs the trainer's updates on made-up sentences on one GPU, and prints the target tokens a second.
//
//   time-updates base|big pre|post UPDATES
//
// An update has 16,384 tokens on each side, in sentences of 8 to 56, and the vocabulary has 32,768 pieces. With 0
// updates it times nothing and sets no weights, which is enough for NMT_CUDA_LAUNCH_LOG to list an update's launches.
#include <cstdio>

#include "base/clock.h"
#include "base/error.h"
#include "base/random.h"
#include "device/open_device.h"
#include "train/settings/choices.h"
#include "train/update/schedule.h"
#include "train/update/updater.h"

using namespace nmt;

namespace {

constexpr int32_t tokens = 16384, vocabulary = 32768, mean_length = 32;

// Ids follow Zipf's law, as words do. Lengths come in pairs about the mean.
struct MadeUpBatch {
  std::vector<int32_t> ids = std::vector<int32_t>(size_t{2} * tokens);
  std::vector<corpus::PairView> pairs;

  MadeUpBatch() {
    Random random(1);
    for (int32_t& id : ids) id = 3 + static_cast<int32_t>(std::pow(vocabulary - 3, random.uniform(0, 1)));
    for (const int32_t* next = ids.data(); pairs.size() < tokens / mean_length;) {
      const size_t spread = random.below(25);
      for (const size_t length : {mean_length - spread, mean_length + spread}) {
        pairs.push_back({{next, length - 1}, {next + tokens, length - 1}});
        next += length;
      }
    }
  }
};

void set_weights(device::Device& device, const model::ParameterLayout& layout, const Tensor& master) {
  std::vector<float> values;
  for (const model::NamedParam& tensor : layout.tensors()) {
    values.resize(tensor.size());
    model::initial_values(tensor, 1, values);
    device.upload(master.col_range(tensor.offset, tensor.size()), values.data());
  }
}

void time_updates(const std::string& arch, const std::string& norm, int updates) {
  const train::Settings settings =
      *train::settings_for_new_run(train::SettingSet(Fields{{"arch", arch}, {"norm", norm}, {"max-updates", "1"}}), {});
  const auto device = device::open_device({.kind = device::DeviceKind::cuda});
  const auto model = model::make_model(train::model_of(settings, {.vocabulary = vocabulary}));
  const DType type = device->traits().precision;
  const int64_t room = device->free_bytes() - train::state_bytes(model->layout(), type, 1, false);
  comm::Cluster cluster(nullptr, "");
  train::Replica replica(*device, *model, type, train::fit_micro_tokens(*model, device->traits(), type, room));
  const auto updater = train::Updater::make({settings, cluster, replica, type, [] { return train::HostReport{}; }});
  const MadeUpBatch batch;
  if (updates > 0) set_weights(*device, model->layout(), updater->stored_buffers().front().values);
  updater->start({.loss_scale = updater->scales_loss() ? 128.0F : 1.0F}, train::ScaledLoss::mean, batch.ids);

  const auto run = [&](int count) {
    device::StepState last;
    for (int i = 0; i < count + updater->lag(); ++i) {
      const device::ProfileRange range(*device, i < count ? "update" : "end");
      const train::Replica::Work work{
          .pairs = batch.pairs, .update_key = uint64_t(i), .dropout = train::dropout_at(settings, 0)};
      if (i < count) updater->update({.work = work, .target_tokens = tokens, .rate = 1e-5F, .next_ids = batch.ids});
      if (i >= updater->lag()) last = updater->collect().state;
    }
    float weight = 0;  // waits for the last step of the optimizer
    device->download_now(&weight, updater->stored_buffers().front().values.col_range(0, 1));
    return last;
  };
  run(2);
  if (updates == 0) return;
  double seconds = 0;
  device::StepState last;
  {
    const ScopedTimer timer(seconds);
    last = run(updates);
  }
  if (last.skip != 0) fail("the last update was not finite, so its time means nothing");
  fmt::print("{} in {} on {}: {:.0f} target tokens/s\n", arch, name_of(type), device->traits().description,
             tokens * updates / seconds);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 4) fail("usage: time-updates base|big pre|post UPDATES");
    time_updates(argv[1], argv[2], std::stoi(argv[3]));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "time-updates: %s\n", error.what());
    return 1;
  }
}
