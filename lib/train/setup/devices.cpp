#include "train/setup/devices.h"

#include <unistd.h>

#include <climits>
#include <cmath>
#include <set>

#include "base/activity.h"
#include "base/cgroup.h"
#include "base/diagnostics.h"
#include "base/machine.h"
#include "base/units.h"
#include "device/open_device.h"
#include "train/setup/cores.h"

namespace nmt::train {
namespace {

using device::Precision;
using device::Processor;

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
  const std::vector<std::vector<int>> all = cluster.all_gather_lists<int>(allowed_cores());
  std::vector<std::vector<int>> masks;
  for (const int rank : cluster.topology().neighbours(cluster.rank())) masks.push_back(all[rank]);
  return masks;
}

void check_same_kind(comm::Cluster& cluster, const device::DeviceTraits& traits) {
  const std::vector<device::DeviceKind> kinds = cluster.all_gather_values(traits.kind);
  cluster.together([&] {
    for (int rank = 0; rank < cluster.size(); ++rank) {
      if (kinds[rank] == traits.kind) continue;
      fail("rank {} on {} uses {}, but this rank {}; give all the same --device", rank,
           cluster.topology().host_name(rank), name_of(kinds[rank]), name_of(traits.kind));
    }
  });
}

// The fastest type, or where the devices disagree on that, one that all of them do well.
DType common_type(comm::Cluster& cluster, const device::DeviceTraits& traits) {
  const std::vector<DType> types = cluster.all_gather_values(traits.precision);
  if (std::ranges::count(types, traits.precision) == cluster.size()) return traits.precision;
  return std::ranges::count(types, DType::f32) > 0 ? DType::f32 : DType::f16;
}

// Two threads of a core share its multipliers, and each further thread makes every op wait longer for the last. Only a
// small machine, which is often a few threads of a large one's cores, gets a thread for each hardware thread.
CoreMap cores_for_training() {
  constexpr long few_threads = 8;
  return sysconf(_SC_NPROCESSORS_ONLN) > few_threads ? CoreMap::of_this_host() : CoreMap();
}

// The ranks of a host are taken to share their cgroup, as in a container.
int quota_of_rank(size_t local_ranks) {
  const std::optional<double> cores = cgroup_limits().cores;
  return cores ? std::max(static_cast<int>(std::round(*cores) / static_cast<double>(local_ranks)), 1) : INT_MAX;
}

// The first rank of each host speaks for it.
void warn_of_waste(const comm::Cluster& cluster, const Devices& devices, const std::vector<std::vector<int>>& masks,
                   const CoreMap& map, bool threads_chosen) {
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
  for (const int rank : topology.neighbours(cluster.rank())) threads += devices.ranks[rank].threads;
  // mpirun can give the ranks no more than it has itself.
  const bool by_mpirun = std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr;
  const std::vector<int> offered = by_mpirun ? allowed_cores(getppid()) : std::vector(usable.begin(), usable.end());
  const bool is_bound = usable.size() < offered.size();
  const int64_t cores = std::min<int64_t>(std::ssize(map.cores_of(offered)), quota_of_rank(1));
  if (const int64_t most = std::min<int64_t>(std::ssize(usable), quota_of_rank(1)); threads > most) {
    warn("{} runs {} threads on {}, which oversubscribes them; start fewer ranks, or lower --threads{}", host, threads,
         format_count(most, "core"), is_bound ? ", or give mpirun --bind-to none" : "");
  } else if (!threads_chosen && threads < cores) {
    warn("{} uses only {} of its {} cores, and leaves the rest idle; {}set --threads", host, threads, cores,
         is_bound ? "give mpirun --bind-to none, or " : "");
  } else if (const int nodes = map.count_nodes(masks.front()); nodes > local_ranks && !threads_chosen) {
    note(
        "{} has {} NUMA nodes, and a rank for each may be faster: mpirun -n {} --map-by numa --bind-to numa nmt-train "
        "...",
        host, nodes, nodes);
  }
}

}  // namespace

int fair_threads(const std::vector<std::vector<int>>& host_masks, int local_rank) {
  double share = 0;
  for (const int core : host_masks[local_rank]) {
    const auto has_core = [core](const std::vector<int>& mask) { return std::ranges::binary_search(mask, core); };
    share += 1.0 / static_cast<double>(std::ranges::count_if(host_masks, has_core));
  }
  return std::max(1, static_cast<int>(share + 1e-6));
}

std::optional<Precision> automatic_precision(std::span<const Processor> processors, int rank, std::string_view earlier,
                                             bool is_imported) {
  const Processor& own = processors[rank];
  const bool all_have_bf16 = std::ranges::all_of(processors, &Processor::bf16);
  const std::optional<Precision> kept = value_named<Precision>(earlier);
  // AVX2's int8 is too coarse for the outliers of pretrained models.
  if (is_imported && own.has_only_avx2() && kept != Precision::fp32) return Precision::int16;
  if (kept == Precision::fp32 || (kept == Precision::bf16 && all_have_bf16) ||
      ((kept == Precision::int8 || kept == Precision::int16) && own.avx2))
    return kept;
  if (own.has_only_avx2()) return Precision::int8;
  if (!own.vnni) return std::nullopt;
  // Matrix units are faster in bf16.
  if (all_have_bf16 && std::ranges::all_of(processors, &Processor::amx)) return std::nullopt;
  return Precision::int8;
}

// Only a run that asks for fp32 gets it between hosts. Its weights then keep all their bits, unless it asks for int8.
comm::Wires choose_wires(const Settings& settings, DType type, int hosts) {
  using comm::Wire;
  const bool exact = settings.precision == Precision::fp32;
  const Wire wire =
      settings.wire.value_or(type == DType::f32 && hosts > 1 && !exact ? Wire::bf16 : comm::wire_of(type));
  return {wire, wire == Wire::int8 || (type == DType::f32 && !exact) ? wire : comm::wire_of(type)};
}

Devices open_devices(comm::Cluster& cluster, const Settings& settings, const model::Conventions& conventions,
                     bool is_imported, std::string& chosen_precision) {
  begin_step("opening the devices");
  if (const int tasks = count_in_variable("SLURM_STEP_NUM_TASKS"); tasks > 1 && cluster.size() == 1) {
    fail_usage(
        "srun started {} tasks, but MPI did not join them, so each would train alone; use srun --mpi=pmix, or mpirun",
        tasks);
  }
  const std::vector<std::vector<int>> masks = gather_host_masks(cluster);
  const int local_rank = cluster.topology().local_rank(cluster.rank());
  const int chosen = settings.threads.value_or(count_in_variable("OMP_NUM_THREADS"));
  const CoreMap map = cores_for_training();
  std::vector<std::vector<int>> cores_of_ranks = masks;
  for (std::vector<int>& mask : cores_of_ranks) mask = map.cores_of(mask);
  const int threads =
      chosen > 0 ? chosen : std::min(fair_threads(cores_of_ranks, local_rank), quota_of_rank(masks.size()));

  Devices devices;
  device::DeviceRequest request{.kind = settings.device,
                                .threads = threads,
                                .local_rank = local_rank,
                                .local_ranks = static_cast<int>(masks.size()),
                                .precision = settings.precision,
                                .overflows_fp16 = conventions.overflows_fp16()};
  cluster.together([&] { devices.own = device::open_device(request); });
  check_same_kind(cluster, devices.own->traits());
  if (!settings.precision && devices.own->traits().kind == device::DeviceKind::cpu) {
    request.kind = device::DeviceKind::cpu;
    request.precision = automatic_precision(cluster.all_gather_values(device::this_processor()), cluster.rank(),
                                            chosen_precision, is_imported);
    cluster.together([&] {
      if (request.precision) devices.own = device::open_device(request);
    });
  }
  const device::DeviceTraits& traits = devices.own->traits();
  const DType fastest = common_type(cluster, traits);
  const bool names_type = request.precision && request.precision != Precision::int8;
  devices.type = names_type ? stored_type(traits, request.precision) : fastest;
  devices.wires = choose_wires(settings, devices.type, cluster.topology().hosts());
  const std::vector<std::string> descriptions = cluster.all_gather(traits.description),
                                 cores = cluster.all_gather(as_ranges(masks[local_rank]));
  const std::vector<int> thread_counts = cluster.all_gather_values(threads);
  const std::vector<Precision> precisions = cluster.all_gather_values(precision_of(traits, devices.type));
  for (int rank = 0; rank < cluster.size(); ++rank) {
    devices.ranks.push_back(
        {cluster.topology().host_name(rank), descriptions[rank], thread_counts[rank], cores[rank], precisions[rank]});
  }
  // Unlike ranks choose again when they resume, and on the same processors choose the same.
  if (!settings.precision && std::ranges::count(precisions, precisions.front()) == cluster.size()) {
    chosen_precision = name_of(precisions.front());
  } else if (settings.precision) {
    chosen_precision.clear();
  }
  warn_of_waste(cluster, devices, masks, map, chosen > 0);
  if (is_imported && precisions[cluster.rank()] == Precision::int8 && device::this_processor().has_only_avx2())
    warn("with AVX2 alone, int8 is too coarse for many pretrained models; leave out --precision, to train in int16");
  return devices;
}

}  // namespace nmt::train
