#include "train/setup/cores.h"

#include <hwloc.h>

#include <memory>
#include <set>

namespace nmt::train {

CoreMap CoreMap::of_this_host() {
  CoreMap map;
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) return map;
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(topology, hwloc_topology_destroy);
  // Other ranks may be allowed other cores.
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
  if (hwloc_topology_load(topology) != 0) return map;
  for (hwloc_obj_t thread = nullptr;
       (thread = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, thread)) != nullptr;) {
    const auto number = static_cast<int>(thread->os_index);
    const hwloc_obj* core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, thread);
    map.core_[number] = core != nullptr ? hwloc_bitmap_first(core->cpuset) : number;
    map.node_[number] = hwloc_bitmap_first(thread->nodeset);
  }
  return map;
}

std::vector<int> CoreMap::cores_of(const std::vector<int>& threads) const {
  std::set<int> cores;
  for (const int thread : threads) cores.insert(core_.contains(thread) ? core_.at(thread) : thread);
  return {cores.begin(), cores.end()};
}

int CoreMap::count_nodes(const std::vector<int>& threads) const {
  std::set<int> nodes;
  for (const int thread : threads) nodes.insert(node_.contains(thread) ? node_.at(thread) : 0);
  return static_cast<int>(nodes.size());
}

}  // namespace nmt::train
