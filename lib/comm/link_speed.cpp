#include "comm/link_speed.h"

#include <cmath>

#include "base/activity.h"
#include "base/clock.h"

namespace nmt::comm {
namespace {

using Way = device::Transfer::Way;

// The hosts' first ranks make a ring. Gives the seconds that the slowest of them took to get so many bytes.
double time_ring(Cluster& cluster, int64_t bytes) {
  const Topology& hosts = cluster.topology();
  const int host = hosts.host_of(cluster.rank());
  const auto first_of = [&](int step) { return hosts.ranks_on((host + step + hosts.hosts()) % hosts.hosts()).front(); };
  double seconds = 0;
  if (hosts.local_rank(cluster.rank()) == 0) {
    std::vector<char> sent(bytes), received(bytes);
    const std::array<device::Transfer, 2> transfers{
        {{Way::receive, first_of(-1), received.data(), bytes}, {Way::send, first_of(1), sent.data(), bytes}}};
    const ScopedTimer timer(seconds);
    cluster.peers(Channel::changes).exchange(transfers);
  }
  return std::ranges::max(cluster.all_gather_values(seconds));
}

}  // namespace

// A shaped link lets a burst through at any speed, and TCP starts slowly. So the messages grow until one takes long, by
// small steps while a burst may last, and then one more is timed, which meets the link as it stays.
LinkSpeed measure_link(Cluster& cluster) {
  constexpr double long_enough = 0.15;
  constexpr int64_t burst = 128 << 10, most_bytes = 64 << 20;
  begin_step("measuring the link");
  cluster.peers(Channel::changes).set_urgent(true);
  const double round_trip = std::ranges::max(cluster.all_gather_values(cluster.time_round_trip()));
  int64_t bytes = 24 << 10;
  double seconds = 0;
  while ((seconds = time_ring(cluster, bytes) - round_trip) < long_enough && bytes < most_bytes)
    bytes = bytes < burst ? bytes * 4 / 3 : bytes * 2;
  if (seconds > 2 * long_enough) bytes /= 4;
  seconds = time_ring(cluster, bytes);
  cluster.peers(Channel::changes).set_urgent(false);
  return {static_cast<double>(bytes) / std::max(seconds - round_trip, seconds / 2), round_trip};
}

}  // namespace nmt::comm
