#include "base/cgroup.h"

#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "support/helpers.h"

using namespace nmt;

namespace {

CgroupLimits limits_with(const std::map<std::string, std::string>& files) {
  const test::TempFolder folder;
  for (const auto& [name, content] : files) {
    const std::filesystem::path path = folder.path("root" + name);
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << content;
  }
  return cgroup_limits(folder.path("root"));
}

}  // namespace

TEST_CASE("under cgroup v2, the tightest limits above the process count, and cached files are free") {
  const CgroupLimits limits = limits_with(
      {{"/proc/self/cgroup", "0::/slurm/job:7/step\n"},
       {"/proc/self/mountinfo",
        "20 1 8:1 / / rw - ext4 /dev/sda rw\n30 20 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"},
       {"/sys/fs/cgroup/slurm/cpu.max", "250000 100000\n"},
       {"/sys/fs/cgroup/slurm/memory.max", "9000\n"},
       {"/sys/fs/cgroup/slurm/job:7/memory.max", "1000\n"},
       {"/sys/fs/cgroup/slurm/job:7/memory.current", "700\n"},
       {"/sys/fs/cgroup/slurm/job:7/memory.stat", "anon 200\ninactive_file 400\nactive_file 100\n"},
       {"/sys/fs/cgroup/slurm/job:7/step/cpu.max", "max 100000\n"},
       {"/sys/fs/cgroup/slurm/job:7/step/memory.max", "max\n"}});
  CHECK(limits.cores == 2.5);
  CHECK(limits.memory_bytes == 1000);
  CHECK(limits.free_bytes == 800);
}

TEST_CASE("under cgroup v1, a container sees its own group as the top of each mount") {
  const CgroupLimits limits =
      limits_with({{"/proc/self/cgroup", "5:memory:/docker/a\n4:cpuset:/other\n3:cpu,cpuacct:/docker/a\n"},
                   {"/proc/self/mountinfo",
                    "31 30 0:27 /docker/a /cg/memory ro - cgroup cgroup rw,memory\n"
                    "32 30 0:28 /docker/a /cg/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"},
                   {"/cg/cpu/cpu.cfs_quota_us", "50000\n"},
                   {"/cg/cpu/cpu.cfs_period_us", "100000\n"},
                   {"/cg/memory/memory.limit_in_bytes", "250000000\n"},
                   {"/cg/memory/memory.usage_in_bytes", "60000000\n"},
                   {"/cg/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 10000000\n"}});
  CHECK(limits.cores == 0.5);
  CHECK(limits.memory_bytes == 250'000'000);
  CHECK(limits.free_bytes == 200'000'000);
}

TEST_CASE("a cgroup with no limits, or none at all, sets none") {
  for (const CgroupLimits& limits :
       {limits_with({}), limits_with({{"/proc/self/cgroup", "3:cpu,memory:/\n"},
                                      {"/proc/self/mountinfo", "31 30 0:27 / /cg rw - cgroup cgroup rw,cpu,memory\n"},
                                      {"/cg/cpu.cfs_quota_us", "-1\n"},
                                      {"/cg/cpu.cfs_period_us", "100000\n"},
                                      {"/cg/memory.limit_in_bytes", "9223372036854771712\n"}})}) {
    CHECK((!limits.cores && !limits.memory_bytes && !limits.free_bytes));
  }
}
