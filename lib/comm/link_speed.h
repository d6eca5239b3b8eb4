// Measures the network between the hosts of a job.
#pragma once

#include "comm/cluster.h"

namespace nmt::comm {

struct LinkSpeed {
  double bytes_a_second = 0;  // that each host can send while all do
  double round_trip = 0;      // seconds
};

// Every rank of a job on several hosts calls it, and gets the slowest link's. It takes a second or two.
LinkSpeed measure_link(Cluster& cluster);

}  // namespace nmt::comm
