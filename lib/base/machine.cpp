#include "base/machine.h"

#include <sched.h>
#include <unistd.h>

#include <array>

namespace nmt::inline base {

std::vector<int> allowed_cores() {
  cpu_set_t mask;
  const bool known = sched_getaffinity(0, sizeof mask, &mask) == 0;
  const long count = known ? CPU_SETSIZE : sysconf(_SC_NPROCESSORS_ONLN);
  std::vector<int> cores;
  for (int core = 0; core < count; ++core) {
    if (!known || CPU_ISSET(core, &mask)) cores.push_back(core);
  }
  return cores;
}

int available_cores() { return static_cast<int>(allowed_cores().size()); }

uint64_t physical_memory_bytes() {
  return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
}

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

}  // namespace nmt::inline base
