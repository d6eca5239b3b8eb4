#include "base/machine.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>

#include "base/cgroup.h"

namespace nmt::inline base {

std::vector<int> allowed_cores(int process) {
  cpu_set_t mask;
  const bool known = sched_getaffinity(process, sizeof mask, &mask) == 0;
  const long count = known ? CPU_SETSIZE : sysconf(_SC_NPROCESSORS_ONLN);
  std::vector<int> cores;
  for (int core = 0; core < count; ++core) {
    if (!known || CPU_ISSET(core, &mask)) cores.push_back(core);
  }
  return cores;
}

int available_cores() {
  static const std::optional<double> quota = cgroup_limits().cores;
  const auto cores = static_cast<double>(allowed_cores().size());
  return static_cast<int>(std::clamp(std::round(quota.value_or(cores)), 1.0, cores));
}

uint64_t free_memory_bytes() {
  auto bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  std::ifstream lines("/proc/meminfo");
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("MemAvailable:")) bytes = std::stoull(line.substr(line.find(':') + 1)) * 1024;
  }
  return std::min(bytes, cgroup_limits().free_bytes.value_or(bytes));
}

uint64_t affordable_bytes(uint64_t wanted) {
  return std::min(wanted, cgroup_limits().memory_bytes.value_or(4 * wanted) / 4);
}

uint64_t peak_memory_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<uint64_t>(usage.ru_maxrss) * 1024;
}

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

}  // namespace nmt::inline base
