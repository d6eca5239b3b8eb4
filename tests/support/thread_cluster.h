// Ranks as threads of the test, so that any arrangement of hosts can be tried without MPI.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "comm/cluster.h"

namespace nmt::test {

// Runs `rank_main` once for each host name. A send waits for its receive, and their sizes must match.
void run_ranks(const std::vector<std::string>& hosts, const std::function<void(comm::Cluster&)>& rank_main);

}  // namespace nmt::test
