// Gives each rank its device and threads, and tells the user where the ranks are and what they leave idle.
#pragma once

#include "comm/cluster.h"
#include "device/processor.h"
#include "train/settings/settings.h"

namespace nmt::train {

struct RankDevice {
  std::string host, description;
  int threads = 1;
  std::string cores;              // the affinity mask, as in 0-3,8
  device::Precision precision{};  // only int8, int16 and fp32 can differ between ranks
};

struct Devices {
  std::unique_ptr<device::Device> own;
  DType type = DType::f32;  // of the working weights, on all ranks
  comm::Wires wires;
  std::vector<RankDevice> ranks;
};

// A core is shared equally among the host's ranks that may run on it. The result is at least 1.
int fair_threads(const std::vector<std::vector<int>>& host_masks, int local_rank);

// What --precision auto means for one of the ranks, if all train on CPUs. Empty: the fastest type of at least 16 bits.
// `earlier` is what the run has had so far: a type, which it keeps unless that would have to be emulated, or nothing.
std::optional<device::Precision> automatic_precision(std::span<const device::Processor> processors, int rank,
                                                     std::string_view earlier, bool is_imported);

// What travels, for working weights of this type.
comm::Wires choose_wires(const Settings& settings, DType type, int hosts);

// Follows and updates `chosen_precision`, which is the run's own.
Devices open_devices(comm::Cluster& cluster, const Settings& settings, const model::Conventions& conventions,
                     bool is_imported, std::string& chosen_precision);

}  // namespace nmt::train
