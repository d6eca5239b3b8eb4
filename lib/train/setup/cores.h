// How the host's hardware threads, which the system numbers and calls CPUs, make up cores and NUMA nodes.
#pragma once

#include <map>
#include <vector>

namespace nmt::train {

class CoreMap {
 public:
  // Asks hwloc. Where that fails, each hardware thread counts as a core, and all as one node.
  static CoreMap of_this_host();

  // The cores that these hardware threads belong to, each by the number of its first, in order.
  std::vector<int> cores_of(const std::vector<int>& threads) const;
  int count_nodes(const std::vector<int>& threads) const;

 private:
  std::map<int, int> core_, node_;  // of each hardware thread
};

}  // namespace nmt::train
