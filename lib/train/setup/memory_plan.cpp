#include "train/setup/memory_plan.h"

#include <set>

#include "train/state/state_transfer.h"

namespace nmt::train {
namespace {

// What a rank takes beside its activations.
int64_t fixed_bytes(const comm::Cluster& cluster, const Settings& settings, const Devices& devices,
                    const model::ParameterLayout& layout) {
  const device::DeviceTraits& traits = devices.own->traits();
  const bool local_steps = settings.local_steps > 0;
  const int64_t state = state_bytes(layout, traits, devices.type, cluster.size(), local_steps) +
                        optimizer_room_bytes(settings, traits, layout);
  if (traits.kind != device::DeviceKind::cpu) return state;
  // The host's memory must also hold the copy that a save makes.
  const int64_t size = layout.trained_size(),
                saved = local_steps ? 8 * size + 8 * size / cluster.size() : 12 * size / cluster.size();
  const int64_t copy = saves_in_background(traits, saved) ? saved : 0;
  // Integer multiplications keep the weights packed twice: for the forward pass, and for the backward one.
  const device::Precision precision = precision_of(traits, devices.type);
  const int64_t packed_bytes = precision == device::Precision::int16 ? 2 : precision == device::Precision::int8 ? 1 : 0;
  return state + copy + 2 * packed_bytes * layout.size();
}

// A host's memory is shared among its ranks.
int64_t free_bytes(const comm::Cluster& cluster, const device::Device& device) {
  const comm::Topology& topology = cluster.topology();
  if (device.traits().kind != device::DeviceKind::cpu) return device.free_bytes();
  return device.free_bytes() / std::ssize(topology.ranks_on(topology.host_of(cluster.rank())));
}

// A few cores gain little from a large micro-batch, and their machine has other uses for its memory. So the activations
// of a large model shrink to keep the plan within 7 GB, or a GB for each thread, but not below 5% of the rest.
int64_t modest_activation_bytes(int64_t fixed, int threads) {
  return std::max(std::max<int64_t>(7'000'000'000, threads * 1'000'000'000L) - fixed, fixed / 20);
}

// Each kind of device among the ranks, with its threads.
std::string describe_kinds(const Devices& devices) {
  std::set<std::string> kinds;
  for (const RankDevice& rank : devices.ranks) kinds.insert(fmt::format("{} x{}", rank.description, rank.threads));
  return join_list({kinds.begin(), kinds.end()});
}

}  // namespace

void plan_memory(comm::Cluster& cluster, RunSetup& setup, const Devices& devices, model::Model& model) {
  const device::DeviceTraits& traits = devices.own->traits();
  SettingSet& settings = setup.settings;
  const int64_t fixed = fixed_bytes(cluster, *settings, devices, model.layout());
  const int64_t spare = free_bytes(cluster, *devices.own) - fixed;
  if (const std::string kinds = describe_kinds(devices); std::exchange(setup.state.devices, kinds) != kinds) {
    // A fifth is left over, for the libraries and for decoding.
    int64_t room = spare / 5 * 4;
    if (traits.kind == device::DeviceKind::cpu)
      room = std::min(room, modest_activation_bytes(fixed, devices.ranks[cluster.rank()].threads));
    const int64_t own = fit_micro_tokens(model, traits, devices.type, room);
    settings.choose(&Settings::micro_tokens, std::ranges::min(cluster.all_gather_values(own)));
    setup.state.chosen_settings = settings.chosen_names();
  }
  cluster.together([&] {
    const int64_t lack = activation_bytes(model, traits, devices.type, settings->micro_tokens) - spare;
    if (lack > 0) {
      fail("{} lacks {} of memory for this model; lower --micro-tokens or --max-length, or use a smaller model",
           traits.description, format_bytes(lack));
    }
  });
}

}  // namespace nmt::train
