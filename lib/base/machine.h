// What this process may use of the machine: the least of what the machine has, and what its cgroup allows.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace nmt::inline base {

// The numbers of the cores in the affinity mask of a process, by default this one.
std::vector<int> allowed_cores(int process = 0);

// The default for --threads: the size of the affinity mask, or the CPU quota if that is less.
int available_cores();

// Cached files count as free.
uint64_t free_memory_bytes();
// The default for a tool's --memory: what it would like, or a quarter of the cgroup's limit if that is less.
uint64_t affordable_bytes(uint64_t wanted);
// The most memory that this process has held.
uint64_t peak_memory_bytes();

std::string host_name();

}  // namespace nmt::inline base
