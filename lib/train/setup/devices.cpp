#include "train/setup/devices.h"

#include <unistd.h>

#include <cstring>
#include <set>

#include "base/activity.h"
#include "base/file.h"
#include "base/machine.h"
#include "base/message.h"
#include "base/units.h"
#include "device/open_device.h"

namespace nmt::train {
namespace {

// 0 if it is not set to a count.
int count_in_variable(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? 0 : static_cast<int>(std::clamp(std::strtol(text, nullptr, 10), 0L, 4096L));
}

std::string as_ranges(const std::vector<int>& cores) {
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < cores.size(); first = ++last) {
    while (last + 1 < cores.size() && cores[last + 1] == cores[last] + 1) ++last;
    ranges.push_back(last == first ? std::to_string(cores[first]) : fmt::format("{}-{}", cores[first], cores[last]));
  }
  return join_list(ranges, ",");
}

std::vector<std::vector<int>> gather_host_masks(comm::Cluster& cluster) {
  const std::vector<int> own = allowed_cores();
  const std::vector<std::string> all = cluster.all_gather(std::string(bytes_of(std::span(own))));
  std::vector<std::vector<int>> masks;
  for (const int rank : cluster.topology().ranks_on(cluster.topology().host_of(cluster.rank()))) {
    std::memcpy(masks.emplace_back(all[rank].size() / sizeof(int)).data(), all[rank].data(), all[rank].size());
  }
  return masks;
}

// The fastest type, or where the devices disagree on that, one that all of them do well.
DType common_type(comm::Cluster& cluster, const device::DeviceTraits& traits) {
  const std::vector<device::DeviceKind> kinds = cluster.all_gather_values(traits.kind);
  cluster.together([&] {
    for (int rank = 0; rank < cluster.size(); ++rank) {
      if (kinds[rank] == traits.kind) continue;
      fail("rank {} on {} uses {}, but this rank {}; give all the same --device", rank,
           cluster.topology().host_name(rank), name_of(kinds[rank]), name_of(traits.kind));
    }
  });
  if (std::ranges::count(cluster.all_gather_values(traits.precision), traits.precision) == cluster.size())
    return traits.precision;
  return traits.kind == device::DeviceKind::cpu ? DType::f32 : DType::f16;
}

// The first rank of each host speaks for it.
void warn_of_waste(const comm::Cluster& cluster, const Devices& devices, const std::vector<std::vector<int>>& masks,
                   bool threads_chosen) {
  const comm::Topology& topology = cluster.topology();
  if (topology.local_rank(cluster.rank()) != 0) return;
  const std::string& host = topology.host_name(cluster.rank());
  const device::DeviceTraits& traits = devices.own->traits();
  const auto local_ranks = static_cast<int>(masks.size());
  if (traits.kind != device::DeviceKind::cpu) {
    if (traits.devices_on_host > local_ranks) {
      warn("{} has {} GPUs but {}, so some are idle; start a rank for each: mpirun -n {} nmt-train ...", host,
           traits.devices_on_host, format_count(local_ranks, "rank"), traits.devices_on_host);
    }
    return;
  }
  std::set<int> usable;
  for (const std::vector<int>& mask : masks) usable.insert(mask.begin(), mask.end());
  int threads = 0;
  for (const int rank : topology.ranks_on(topology.host_of(cluster.rank()))) threads += devices.ranks[rank].threads;
  const long online = sysconf(_SC_NPROCESSORS_ONLN);
  if (threads > std::ssize(usable)) {
    warn(
        "{} runs {} threads on {}, which oversubscribes them; start fewer ranks, lower --threads, or give mpirun "
        "--bind-to none",
        host, threads, format_count(usable.size(), "core"));
  } else if (!threads_chosen && threads < (comm::started_by_launcher() ? online : std::ssize(usable))) {
    warn("{} uses only {} of its {} cores, and leaves the rest idle; give mpirun --bind-to none, or set --threads",
         host, threads, online);
  }
}

}  // namespace

int fair_threads(const std::vector<std::vector<int>>& host_masks, int local_rank) {
  double share = 0;
  for (const int core : host_masks[local_rank]) {
    const auto has_core = [core](const std::vector<int>& mask) {
      return std::binary_search(mask.begin(), mask.end(), core);
    };
    share += 1.0 / static_cast<double>(std::count_if(host_masks.begin(), host_masks.end(), has_core));
  }
  return std::max(1, static_cast<int>(share + 1e-6));
}

Devices open_devices(comm::Cluster& cluster, const Settings& settings) {
  begin_step("opening the devices");
  if (const int tasks = count_in_variable("SLURM_STEP_NUM_TASKS"); tasks > 1 && cluster.size() == 1) {
    warn("srun started {} tasks, but MPI did not join them, so each would train alone; use srun --mpi=pmix, or mpirun",
         tasks);
  }
  const std::vector<std::vector<int>> masks = gather_host_masks(cluster);
  const int local_rank = cluster.topology().local_rank(cluster.rank());
  const int chosen = settings.threads.value_or(count_in_variable("OMP_NUM_THREADS"));
  const int threads = chosen > 0 ? chosen : fair_threads(masks, local_rank);

  Devices devices;
  cluster.together([&] {
    devices.own = device::open_device({.kind = settings.device,
                                       .threads = threads,
                                       .local_rank = local_rank,
                                       .local_ranks = static_cast<int>(masks.size()),
                                       .precision = settings.precision});
  });
  const device::DeviceTraits& traits = devices.own->traits();
  const DType fastest = common_type(cluster, traits);
  devices.type = settings.precision ? stored_type(*settings.precision) : fastest;
  devices.wire = !settings.wire                ? devices.type
                 : settings.wire == Wire::bf16 ? DType::bf16
                 : settings.wire == Wire::fp16 ? DType::f16
                                               : DType::f32;
  const std::vector<std::string> descriptions = cluster.all_gather(traits.description),
                                 cores = cluster.all_gather(as_ranges(masks[local_rank]));
  const std::vector<int> thread_counts = cluster.all_gather_values(threads);
  const std::vector<device::Precision> precisions = cluster.all_gather_values(precision_of(traits, devices.type));
  for (int rank = 0; rank < cluster.size(); ++rank) {
    devices.ranks.push_back(
        {cluster.topology().host_name(rank), descriptions[rank], thread_counts[rank], cores[rank], precisions[rank]});
  }
  warn_of_waste(cluster, devices, masks, chosen > 0);
  return devices;
}

}  // namespace nmt::train
