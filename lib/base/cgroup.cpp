#include "base/cgroup.h"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <vector>

#include "base/strings.h"

namespace nmt::inline base {
namespace {

bool has_item(const std::string& list, const std::string& name) { return contains("," + list + ",", "," + name + ","); }

// From lines such as "4:cpu,cpuacct:/job". Version 2 has no controller's name.
std::optional<std::string> own_group(const std::string& root, const std::string& controller) {
  std::ifstream lines(root + "/proc/self/cgroup");
  for (std::string number, names, path;
       std::getline(lines, number, ':') && std::getline(lines, names, ':') && std::getline(lines, path);) {
    if (has_item(names, controller)) return path;
  }
  return std::nullopt;
}

// The folders of the process's group and those above it, in each hierarchy that may have this controller. In a
// container, a mount shows only the part below some group.
std::vector<std::string> group_folders(const std::string& root, const std::string& controller) {
  std::vector<std::string> folders;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::string skipped, top, place, kind, options;
    std::istringstream(line) >> skipped >> skipped >> skipped >> top >> place;
    std::istringstream(line.substr(std::min(line.find(" - "), line.size()))) >> skipped >> kind >> skipped >> options;
    if (kind != "cgroup2" && (kind != "cgroup" || !has_item(options, controller))) continue;
    const std::optional<std::string> group = own_group(root, kind == "cgroup2" ? "" : controller);
    if (top == "/") top.clear();
    if (!group || !(*group + "/").starts_with(top + "/")) continue;
    for (std::string below = group->substr(top.size());; below.resize(below.rfind('/'))) {
      folders.push_back(root);
      folders.back().append(place).append(below);
      if (below.empty()) break;
    }
  }
  return folders;
}

// The number after so many others. Absent for a missing file, and for "max" and -1, which mean no limit.
std::optional<double> number_in(const std::string& path, int skipped = 0) {
  std::ifstream file(path);
  double number = -1;
  for (int i = 0; i <= skipped; ++i) file >> number;
  return file && number >= 0 ? std::optional(number) : std::nullopt;
}

double cached_bytes(const std::string& folder, const std::string& prefix) {
  std::ifstream file(folder + "/memory.stat");
  double sum = 0, bytes = 0;
  for (std::string name; file >> name >> bytes;) {
    if (name == prefix + "inactive_file" || name == prefix + "active_file") sum += bytes;
  }
  return sum;
}

template <class T>
void tighten(std::optional<T>& limit, double value) {
  limit = std::min(limit.value_or(static_cast<T>(value)), static_cast<T>(value));
}

}  // namespace

CgroupLimits cgroup_limits(const std::string& root) {
  constexpr double unlimited_bytes = 1e18;  // version 1 says so with a huge number
  CgroupLimits limits;
  for (const std::string& folder : group_folders(root, "cpu")) {
    const auto add = [&](std::optional<double> quota, std::optional<double> period) {
      if (quota && period && *period > 0) tighten(limits.cores, *quota / *period);
    };
    add(number_in(folder + "/cpu.max"), number_in(folder + "/cpu.max", 1));
    add(number_in(folder + "/cpu.cfs_quota_us"), number_in(folder + "/cpu.cfs_period_us"));
  }
  for (const std::string& folder : group_folders(root, "memory")) {
    const auto add = [&](const char* limit_file, const char* usage_file, const char* prefix) {
      const std::optional<double> limit = number_in(folder + limit_file);
      if (!limit || *limit >= unlimited_bytes) return;
      const double used = number_in(folder + usage_file).value_or(0) - cached_bytes(folder, prefix);
      tighten(limits.memory_bytes, *limit);
      tighten(limits.free_bytes, std::clamp(*limit - used, 0.0, *limit));
    };
    add("/memory.max", "/memory.current", "");
    add("/memory.high", "/memory.current", "");
    add("/memory.limit_in_bytes", "/memory.usage_in_bytes", "total_");
  }
  return limits;
}

}  // namespace nmt::inline base
