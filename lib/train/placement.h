// Gives each rank its device and threads, and tells the user where the ranks are and what they leave idle.
#pragma once

#include "comm/cluster.h"
#include "device/device.h"
#include "train/settings.h"

namespace nmt::train {

struct RankPlace {
  std::string host, device;
  int threads = 1;
  std::string cores;      // the affinity mask, as in 0-3,8
  std::string precision;  // as the flag spells it; only int16 and fp32 can differ between ranks
};

struct Placement {
  std::unique_ptr<device::Device> device;
  DType precision = DType::f32, wire = DType::f32;  // the same on all ranks
  std::vector<RankPlace> ranks;
};

// A core is shared equally among the host's ranks that may run on it. The result is at least 1.
int fair_threads(const std::vector<std::vector<int>>& host_masks, int local_rank);

Placement place_ranks(comm::Cluster& cluster, const Settings& settings);

}  // namespace nmt::train
