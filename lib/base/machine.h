// What this process may use of the machine.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace nmt::inline base {

// The numbers of the cores in the affinity mask.
std::vector<int> allowed_cores();

// The default for --threads: the size of the affinity mask.
int available_cores();

uint64_t physical_memory_bytes();

std::string host_name();

}  // namespace nmt::inline base
