#include "train/setup/memory_plan.h"

#include <set>

#include "base/cgroup.h"
#include "train/settings/trained_model.h"
#include "train/update/updater.h"

namespace nmt::train {
namespace {

// The ranks that share the optimizer's state.
int team_size(const comm::Cluster& cluster, bool is_local) {
  return is_local ? static_cast<int>(cluster.topology().groups().neighbours(cluster.rank()).size()) : cluster.size();
}

// What a rank takes beside its activations and a save.
int64_t fixed_bytes(int team_size, const Settings& settings, const Devices& devices,
                    const model::ParameterLayout& layout) {
  const device::DeviceTraits& traits = devices.own->traits();
  const int64_t state = state_bytes(layout, traits, devices.type, team_size, devices.wires.gradients) +
                        optimizer_room_bytes(settings, traits, layout);
  if (traits.kind != device::DeviceKind::cpu) return state;
  // Integer multiplications keep the weights packed twice: for the forward pass, and for the backward one.
  const device::Precision precision = precision_of(traits, devices.type);
  const int64_t packed_bytes = precision == device::Precision::int16 ? 2 : precision == device::Precision::int8 ? 1 : 0;
  constexpr int64_t libraries = 20'000'000;  // oneDNN's compiled kernels, and the threads' scratch memory
  return state + 2 * packed_bytes * (layout.size() + layout.base_size()) + libraries;
}

// What a rank copies for a save.
int64_t saved_bytes(int team_size, const Devices& devices, int64_t trained) {
  const int64_t whole = 4 * trained, share = whole / team_size;
  const bool int8 = devices.wires.gradients == comm::Wire::int8 && team_size > 1;
  return 3 * share + (int8 ? whole + share : 0);
}

// A host's memory is shared among its ranks.
int64_t free_bytes(const comm::Cluster& cluster, const device::Device& device) {
  if (device.traits().kind != device::DeviceKind::cpu) return device.free_bytes();
  return device.free_bytes() / std::ssize(cluster.topology().neighbours(cluster.rank()));
}

// A few cores gain little from a large micro-batch, and their machine has other uses for its memory. So the activations
// of a large model shrink to keep the plan within 7 GB, or 3 with adapters, or else a GB for each thread; but not below
// 5% of the rest.
int64_t modest_activation_bytes(int64_t fixed, int threads, bool adapts) {
  return std::max(std::max(adapts ? 3 : 7, threads) * 1'000'000'000L - fixed, fixed / 20);
}

// Each kind of device among the ranks, with its threads.
std::string describe_kinds(const Devices& devices) {
  std::set<std::string> kinds;
  for (const RankDevice& rank : devices.ranks) kinds.insert(fmt::format("{} x{}", rank.description, rank.threads));
  return join_list({kinds.begin(), kinds.end()});
}

}  // namespace

bool fits_in_memory(comm::Cluster& cluster, const Settings& settings, const Devices& devices,
                    const model::ModelConfig& config) {
  constexpr int64_t few_tokens = 1024;
  const std::unique_ptr<model::Model> model = make_trained_model(config, settings);
  const int64_t needed =
      fixed_bytes(team_size(cluster, settings.local_steps.value_or(cluster.topology().hosts() - 1) > 0), settings,
                  devices, model->layout()) +
      activation_bytes(*model, devices.own->traits(), devices.type, few_tokens, settings.samples_softmax());
  return std::ranges::min(cluster.all_gather_values(free_bytes(cluster, *devices.own) / 5 * 4 - needed)) >= 0;
}

MemoryPlan plan_memory(comm::Cluster& cluster, RunSetup& setup, const Devices& devices, model::Model& model) {
  const device::DeviceTraits& traits = devices.own->traits();
  const bool on_cpu = traits.kind == device::DeviceKind::cpu;
  SettingSet& settings = setup.settings;
  const int64_t available = free_bytes(cluster, *devices.own);
  const int team = team_size(cluster, setup.link_plan.is_local());
  int64_t fixed = fixed_bytes(team, *settings, devices, model.layout());
  if (on_cpu && setup.link_plan.is_local()) fixed += 12 * model.layout().trained_size() / team;  // the Merger's
  // On a CPU the copy takes the model's own memory. The updates of a large model take longer than a save anyway.
  const int64_t copy = saved_bytes(team, devices, model.layout().trained_size());
  const MemoryPlan plan{!on_cpu || copy <= std::min<int64_t>(1 << 30, (available - fixed) / 4)};
  if (on_cpu && plan.saves_in_background) fixed += copy;
  const int64_t spare = available - fixed;
  if (const std::string kinds = describe_kinds(devices); std::exchange(setup.state.devices, kinds) != kinds) {
    // A fifth is left over, for the libraries and for decoding.
    int64_t room = spare / 5 * 4;
    if (on_cpu)
      room = std::min(
          room, modest_activation_bytes(fixed, devices.ranks[cluster.rank()].threads, settings->adapter_rank > 0));
    const int64_t own = fit_micro_tokens(model, traits, devices.type, room, settings->samples_softmax());
    settings.choose(&Settings::micro_tokens, std::ranges::min(cluster.all_gather_values(own)));
  }
  cluster.together([&] {
    const int64_t activations =
        activation_bytes(model, traits, devices.type, settings->micro_tokens, settings->samples_softmax());
    if (activations <= spare) return;
    const uint64_t limit = on_cpu ? cgroup_limits().memory_bytes.value_or(0) : 0;
    fail("{} lacks {} of memory for this model: a rank needs {}, and has {}{}; {}use a smaller model",
         traits.description, format_bytes(activations - spare), format_bytes(fixed + activations),
         format_bytes(available), limit > 0 ? fmt::format(" (the cgroup's limit is {})", format_bytes(limit)) : "",
         spare > 0 ? "lower --micro-tokens or --max-length, or " : "give it more memory or more hosts, or ");
  });
  return plan;
}

}  // namespace nmt::train
