// The limits that a container or a batch system has put on this process, through cgroups of version 1 or 2.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace nmt::inline base {

// Each is the tightest among the process's own group and those above it.
struct CgroupLimits {
  std::optional<double> cores;
  std::optional<uint64_t> memory_bytes;
  std::optional<uint64_t> free_bytes;  // cached files count as free
};

// `root` stands for / in tests.
CgroupLimits cgroup_limits(const std::string& root = "");

}  // namespace nmt::inline base
